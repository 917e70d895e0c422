"""The monitor's settings. The node's parameters and their docs come from this one schema."""

from dataclasses import dataclass, field, fields
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing


def setting(
    default: Any,
    description: str,
    bounds: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    metadata = {"description": description, "bounds": bounds, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Schema:
    """A dataclass of `setting` fields, which checks its values when it is made."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            bounds, choices = item.metadata["bounds"], item.metadata["choices"]
            if bounds and not bounds[0] <= value <= bounds[1]:
                raise StageGuardError(
                    f"{item.name} is {value}; use a value from {bounds[0]:g} to {bounds[1]:g}"
                )
            if choices and value not in choices:
                raise StageGuardError(f"{item.name} is '{value}'; use one of {listing(choices)}")


@dataclass(frozen=True)
class Thresholds:
    """A student's own. These defaults are for one that was not calibrated.

    From `sure`, if it has one, a stage need not look done for all of `confirm_s`.
    """

    done: float = 0.7
    undone: float = 0.2
    sure: float | None = None


@dataclass(frozen=True)
class MonitorSettings(Schema):
    mode: str = setting(
        "follow",
        "Who owns the stage: the monitor follows the plan, or waits for an executor to arm one.",
        choices=("follow", "commanded"),
    )
    rate_hz: float = setting(5.0, "Decisions per second of data time.", (0.5, 60.0))
    done_threshold: float = setting(
        0.0,
        "Probability from which a stage looks done: 0.5 or more, or 0 for the bundle's.",
        (0.0, 1.0),
    )
    undone_threshold: float = setting(
        0.0,
        "Probability up to which a finished stage looks undone, or 0 for the bundle's.",
        (0.0, 0.49),
    )
    confirm_s: float = setting(
        0.15,
        "How long a stage must look done. Up to the default, a student that is sure need not wait.",
        (0.0, 10.0),
    )
    regress_s: float = setting(
        0.35,
        "How long a stage must look undone, over two decisions or more. "
        "Up to the default, a student that is sure waits 0.15 at most.",
        (0.0, 10.0),
    )
    stall_s: float = setting(
        5.0,
        "Time at rest without progress that is a stall. A robot in motion gets four times as long.",
        (0.5, 3600.0),
    )
    stale_s: float = setting(
        1.0, "Gap in a stream's stamps after which the monitor is blind.", (0.1, 60.0)
    )
    repeat: bool = setting(
        False,
        "In follow mode, start a new episode when a finished scene is reset or time jumps back.",
    )
    run_gap_s: float = setting(
        30.0, "With `repeat`, a gap in the data this long also starts one.", (0.1, 86400.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.done_threshold < 0.5:
            raise StageGuardError(
                f"done_threshold is {self.done_threshold}; use 0.5 or more, or 0 for the bundle's"
            )

    def thresholds(self, own: Thresholds) -> Thresholds:
        """A predictor's `own`, where these settings have none."""
        sure = own.sure if self.confirm_s <= MonitorSettings.confirm_s else None
        return Thresholds(
            self.done_threshold or own.done, self.undone_threshold or own.undone, sure
        )


# For recordings, which may hold several runs. The audit, `eval` and calibration start from these.
RECORDED = MonitorSettings(repeat=True)

"""A robot file's `recordings`: what it says of videos and data sets, in place of their files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import Fields

EVERY_CAMERA = "*"
EACH_FILE, EACH_FOLDER = "files", "folder"
RATES_HZ = (0.01, 5000.0)  # Stamps are rounded to 0.1 ms.

_MAX_CAMERAS = 64


class Orientation(Enum):
    """What sets a stored image upright: whether to transpose it, then mirror it, then flip it."""

    as_stored = (False, False, False)
    rotate_90_cw = (True, True, False)
    rotate_180 = (False, True, True)
    rotate_90_ccw = (True, False, True)
    flip_vertical = (False, False, True)
    flip_horizontal = (False, True, False)
    transpose = (True, False, False)
    transverse = (True, True, True)


@dataclass(frozen=True)
class Overrides:
    """They describe files and not the robot, so no bundle keeps them and no topic obeys them.

    `grouping` is `EACH_FILE`, `EACH_FOLDER`, or the cameras' names within the videos' names.
    """

    orientation: Mapping[str, Orientation] = field(default_factory=dict)
    rate_hz: float | None = None
    grouping: str | tuple[str, ...] = ""
    swap_red_blue: bool | None = None

    @classmethod
    def parse(cls, robot: Fields) -> Overrides:
        data = robot.mapping("recordings")
        fields = robot.child(data, "'recordings'", cls.__dataclass_fields__)
        return cls(
            _orientations(data["orientation"]) if "orientation" in fields else {},
            _rate_hz(fields) if "rate_hz" in fields else None,
            _grouping(fields) if "grouping" in fields else "",
            fields.flag("swap_red_blue") if "swap_red_blue" in fields else None,
        )

    def to_dict(self) -> dict[str, Any]:
        """Only what is set."""
        stored = {
            "orientation": {camera: each.name for camera, each in self.orientation.items()},
            "rate_hz": self.rate_hz,
            "grouping": self.grouping if isinstance(self.grouping, str) else [*self.grouping],
            "swap_red_blue": self.swap_red_blue,
        }
        return {key: value for key, value in stored.items() if value not in (None, "", {})}


NO_OVERRIDES = Overrides()


def _orientations(given: object) -> dict[str, Orientation]:
    names = given if isinstance(given, Mapping) else {EVERY_CAMERA: given}
    found = {}
    for camera, name in names.items():
        word = name.strip().lower() if isinstance(name, str) else ""
        if word not in Orientation.__members__:
            raise StageGuardError(
                f"'orientation' in 'recordings' must be one of {listing(Orientation.__members__)}, "
                "or map each camera to one"
            )
        found[str(camera).strip()] = Orientation[word]
    return found


def _rate_hz(fields: Fields) -> float:
    low, high = RATES_HZ
    if not low <= (rate_hz := fields.number("rate_hz")) <= high:
        raise StageGuardError(f"'rate_hz' in 'recordings' must be from {low:g} to {high:g}")
    return rate_hz


def _grouping(fields: Fields) -> str | tuple[str, ...]:
    for word in (EACH_FILE, EACH_FOLDER):
        if fields.says("grouping", (word,)):
            return word
    names = tuple(dict.fromkeys(fields.texts("grouping")))
    if not (2 <= len(names) <= _MAX_CAMERAS and all(names)):
        raise StageGuardError(
            f"'grouping' in 'recordings' must be {EACH_FILE}, {EACH_FOLDER}, or a list of 2 to "
            f"{_MAX_CAMERAS} cameras as the videos' names spell them, such as [front, wrist]"
        )
    return names

"""What sensors deliver, and what the monitor makes of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

HALFWAY = 0.4  # Of a period, with an allowance for a camera's jitter.
NS_PER_S = 1_000_000_000


@dataclass(frozen=True)
class Frame:
    """One camera image. `load` decodes it to RGB, which happens only if a decision uses it.

    `load_small`, where the source has a quick way, gives a square with the side that is asked for.
    `problem` says why its moment cannot be judged, where the source knows that already.
    """

    camera: str
    stamp_ns: int
    load: Callable[[], Pixels]
    load_small: Callable[[int], Pixels] | None = None
    problem: str = ""


@dataclass(frozen=True)
class JointSample:
    """Positions of some joints, and any efforts, under the robot's own names and in its units."""

    stamp_ns: int
    names: tuple[str, ...]
    positions: Sequence[float]
    efforts: Sequence[float] = ()


@dataclass(frozen=True)
class SignalSample:
    """Readings that only conditions use, such as an effort or a switch, by their names there.

    `problems` says why a signal has no value, from now until its next reading.
    """

    stamp_ns: int
    values: Mapping[str, float]
    problems: Mapping[str, str] = field(default_factory=dict)


Sample = Frame | JointSample | SignalSample


class Readings(dict[str, float]):
    """Fresh values by name. `problems` says why a signal is not among them."""

    def __init__(self, values: Mapping[str, float], problems: Mapping[str, str]) -> None:
        super().__init__(values)
        self.problems = problems


@dataclass(frozen=True)
class Observation:
    """A frame of each camera and the joints at one moment, or the `problem` that prevents it.

    A second look comes between two decisions. A monitor judges it only near the end of a stage.
    """

    stamp_ns: int
    frames: tuple[Frame, ...] = ()
    joints: Mapping[str, float] = field(default_factory=dict)
    problem: str = ""
    signals: Mapping[str, float] = field(default_factory=dict)  # The fresh ones alone.
    signal_problems: Mapping[str, str] = field(default_factory=dict)
    is_second_look: bool = False

    def __post_init__(self) -> None:
        unfit = ((name, value) for name, value in self.joints.items() if not math.isfinite(value))
        problems = (
            self.problem,
            *(frame.problem for frame in self.frames),
            *(f"joint {name} reads {value}; check its driver" for name, value in unfit),
        )
        object.__setattr__(self, "problem", next(filter(None, problems), ""))

    @property
    def readings(self) -> Readings:
        """What conditions are tested on."""
        return Readings({**self.signals, **self.joints}, self.signal_problems)

    @property
    def time_s(self) -> float:
        return self.stamp_ns / NS_PER_S

    def check(self) -> None:
        if self.problem:
            raise StageGuardError(self.problem)

"""What sensors deliver, and what the monitor makes of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

NS_PER_S = 1_000_000_000


@dataclass(frozen=True)
class Frame:
    """One camera image. `load` decodes it to RGB, which happens only if a decision uses it.

    `load_small`, where the source has a quick way, gives a square with the side that is asked for.
    """

    camera: str
    stamp_ns: int
    load: Callable[[], Pixels]
    load_small: Callable[[int], Pixels] | None = None


@dataclass(frozen=True)
class JointSample:
    """Positions of some joints, under the robot's own names and in its own units."""

    stamp_ns: int
    names: tuple[str, ...]
    positions: Sequence[float]


@dataclass(frozen=True)
class SignalSample:
    """Readings that only conditions use, such as an effort or a switch, by their names there."""

    stamp_ns: int
    values: Mapping[str, float]


Sample = Frame | JointSample | SignalSample


@dataclass(frozen=True)
class Observation:
    """A frame of each camera and the joints at one moment, or the `problem` that prevents it."""

    stamp_ns: int
    frames: tuple[Frame, ...] = ()
    joints: Mapping[str, float] = field(default_factory=dict)
    problem: str = ""
    signals: Mapping[str, float] = field(default_factory=dict)  # The fresh ones alone.

    @property
    def readings(self) -> Mapping[str, float]:
        """What conditions are tested on."""
        return {**self.signals, **self.joints}

    @property
    def time_s(self) -> float:
        return self.stamp_ns / NS_PER_S

    def check(self) -> None:
        if self.problem:
            raise StageGuardError(self.problem)
        for name, value in self.joints.items():
            if not math.isfinite(value):
                raise StageGuardError(f"joint {name} reads {value}; check its driver")

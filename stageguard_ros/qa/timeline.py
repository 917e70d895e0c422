"""What the signals say happened in one episode, for questions to be asked about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import groupby

import numpy as np

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.labelling.signals import Series
from stageguard_ros.labelling.tracks import Track
from stageguard_ros.labelling.units import Action, Unit, cut


class Primitive(str, Enum):
    REACH = "reach"
    GRASP = "grasp"
    CARRY = "carry"
    RELEASE = "release"
    WAIT = "wait"


@dataclass(frozen=True)
class Stretch:
    primitive: Primitive
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Timeline:
    """`views` has a row of coarse pixels for each moment, and `hand` a position in metres."""

    tracks: Sequence[Track]
    views: Series
    truth: Truth | None = None
    hand: Series | None = None

    @property
    def times_s(self) -> Series:
        return self.tracks[0].times_s

    @cached_property
    def main(self) -> Track:
        """The arm that moves most, of those with a gripper if any has one."""
        return max(self.tracks, key=lambda track: (track.opening is not None, track.speed.sum()))

    @cached_property
    def units(self) -> list[Unit]:
        return cut(self.main)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Units in a row that are the same primitive make one. Empty without a gripper."""
        if self.main.opening is None:
            return []
        runs = [(primitive, [*its]) for primitive, its in groupby(self.units, _primitive)]
        return [Stretch(primitive, its[0].start_s, its[-1].end_s) for primitive, its in runs]

    @cached_property
    def chain(self) -> list[Stretch]:
        """The primitives without the waits, which say nothing about the order of the work."""
        busy = (each for each in self.stretches if each.primitive is not Primitive.WAIT)
        runs = [[*its] for _, its in groupby(busy, lambda each: each.primitive)]
        return [replace(its[0], end_s=its[-1].end_s) for its in runs]

    def moment(self, time_s: float) -> int:
        return int(np.abs(self.times_s - time_s).argmin())

    def between(self, start_s: float, end_s: float) -> slice:
        return slice(self.moment(start_s), self.moment(end_s) + 1)


def _primitive(unit: Unit) -> Primitive:
    if unit.action is Action.MOVE:
        return Primitive.CARRY if unit.closed else Primitive.REACH
    strokes = {Action.CLOSE: Primitive.GRASP, Action.OPEN: Primitive.RELEASE}
    return strokes.get(unit.action, Primitive.WAIT)

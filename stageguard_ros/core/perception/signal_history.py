"""Recent readings of each signal, from which a frame gets those of its own time."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, JointSample, Readings, SignalSample

_READINGS_KEPT = 4096  # Seconds of a 1 kHz sensor, which may be well ahead of a camera.


class _Reading(NamedTuple):
    stamp_ns: int
    value: float
    problem: str = ""


class SignalHistory:
    """It outlives an episode, since a switch that has not flipped says nothing anew."""

    def __init__(self, joints: Sequence[str], robot: Robot, stale_s: float) -> None:
        self._declared = robot.signals
        self._efforts = {robot.source_of(j): name for name, j in robot.efforts(joints).items()}
        self._stale_s = dict.fromkeys(robot.efforts(joints), stale_s)
        self._stale_s |= {name: each.stale_s or stale_s for name, each in robot.signals.items()}
        self._readings: dict[str, deque[_Reading]] = {}  # In order of arrival.
        self._asked_ns = -math.inf

    def add(self, sample: SignalSample) -> None:
        for name, value in sample.values.items():
            self._add(name, _Reading(sample.stamp_ns, float(value)))
        for name, problem in sample.problems.items():
            self._add(name, _Reading(sample.stamp_ns, math.nan, problem))

    def add_efforts(self, sample: JointSample) -> None:
        if len(sample.efforts) == len(sample.names):
            for source, effort in zip(sample.names, sample.efforts, strict=True):
                if source in self._efforts:
                    self._add(self._efforts[source], _Reading(sample.stamp_ns, float(effort)))
        elif self._readings:
            problem = "the joint states have no effort for each name; check their driver"
            for name in self._readings.keys() & map(self._efforts.get, sample.names):
                self._add(name, _Reading(sample.stamp_ns, math.nan, problem))

    def at(self, stamp_ns: int) -> Readings:
        """Each signal's last reading that is not stamped later. Those before it are forgotten."""
        if stamp_ns < self._asked_ns:
            self._rewind(stamp_ns)
        self._asked_ns = stamp_ns
        values, problems = {}, {}
        for name in dict.fromkeys([*self._declared, *self._readings]):
            reading = self._latest(name, stamp_ns)
            if problem := self._problem(name, reading, stamp_ns):
                problems[name] = problem
            elif reading:
                values[name] = reading.value
        return Readings(values, problems)

    def _add(self, name: str, reading: _Reading) -> None:
        if name in self._readings:
            self._readings[name].append(reading)
        elif name in self._stale_s:
            self._readings[name] = deque([reading], _READINGS_KEPT)

    def _latest(self, name: str, stamp_ns: int) -> _Reading | None:
        readings = self._readings.get(name, deque())
        for later, reading in enumerate(reversed(readings)):
            if reading.stamp_ns <= stamp_ns:
                while len(readings) > later + 1:
                    readings.popleft()
                return reading
        return None

    def _problem(self, name: str, reading: _Reading | None, stamp_ns: int) -> str:
        """The words stay the same while the cause does, so they hold no age."""
        if reading is None:
            return "nothing has come from it yet; check its source"
        if reading.problem:
            return reading.problem
        if stamp_ns - reading.stamp_ns > self._stale_s[name] * NS_PER_S:
            fix = ", or if it reports only changes, give it 'stale_s: never' in the robot file"
            return (
                f"it is stale, with no reading in the {self._stale_s[name]:g} s before the frame; "
                f"check its source and its clock{fix if name in self._declared else ''}"
            )
        return "" if math.isfinite(reading.value) else f"it reads {reading.value}; check its driver"

    def _rewind(self, stamp_ns: int) -> None:
        """Readings from before time jumped back must not turn fresh when it reaches them again."""
        for name, readings in self._readings.items():
            kept = [reading for reading in readings if reading.stamp_ns <= stamp_ns]
            if readings and (readings[-1].problem or self._stale_s[name] == math.inf):
                kept = [readings[-1]._replace(stamp_ns=stamp_ns)]
            self._readings[name] = deque(kept, _READINGS_KEPT)

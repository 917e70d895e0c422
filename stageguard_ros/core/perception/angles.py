"""Undoes the jumps of joints whose angles are reported within one turn, such as 0 to 2 pi.

Joint states do not say which joints are angles, and a gripper in millimetres may move by 6.28 as
well. So a joint is left as it is unless all that is known of it fits an angle.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stageguard_ros.core.perception.inputs import JointSpec, demonstrated_ranges
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, JointSample

_HAND = re.compile(r"gripper|finger|hand|claw|jaw|thumb|knuckle", re.IGNORECASE)
_WITHIN_A_TURN = 1.01 * math.tau  # With room for a rounded 2 pi.
# How far from rest a joint is believed to get between two readings.
_SLACK_RAD, _SLACK_RAD_PER_S = 0.1, 1.5
_FASTEST_RAD_PER_S = 10.0


def is_hand(joint: str) -> bool:
    return bool(_HAND.search(joint))


def _radians_per_unit(joint: str, robot: Robot) -> float:
    """0 for a length, and for a hand, which may count in anything. No unit means radians."""
    unit = robot.joints[joint].unit if joint in robot.joints else "rad"
    if joint in robot.grippers or (unit != "deg" and is_hand(f"{joint} {robot.source_of(joint)}")):
        return 0.0
    return {"rad": 1.0, "deg": math.pi / 180}.get(unit, 0.0)


def _is_other_unit(beyond_a_turn: int, joints: int) -> bool:
    """A wrist or two wheels may go on turning. Where more joints read so, these are no radians."""
    return beyond_a_turn > max(1, joints / 4)


def _turns_to(angle: float, low: float, high: float) -> int:
    """The turn to add to an angle, if that brings it far closer to a range."""
    off = {k: max(low - (at := angle + k * math.tau), at - high, 0) for k in (0, -1, 1)}
    best = min(off, key=off.__getitem__)
    return best if 3 * off[best] < off[0] else 0


@dataclass
class _Angle:
    """One joint's readings so far, in radians, and the turns that are added to them."""

    last: float
    stamp_ns: int
    first_turns: int
    wraps: int = 0
    has_wrapped: bool = False
    step: float = 0.0

    def move_to(self, angle: float, stamp_ns: int, may_wrap: bool) -> None:
        step = angle - self.last
        if not may_wrap:
            self.wraps = 0
        elif wraps := round(-step / math.tau):
            step += wraps * math.tau
            reach = _SLACK_RAD + _SLACK_RAD_PER_S * abs(stamp_ns - self.stamp_ns) / NS_PER_S
            reach = min(reach, math.pi / 2) + 2 * abs(self.step) * (step * self.step > 0)
            if self.has_wrapped or self.first_turns or abs(step) <= reach:
                self.wraps, self.has_wrapped = self.wraps + wraps, True
            else:
                step = 0.0  # A jump, as when a simulator is reset, tells nothing of the speed.
        self.last, self.stamp_ns, self.step = angle, stamp_ns, step


class Unwrapper:
    """Makes each angle continuous, from the turn on which a student's `learned` joints were."""

    def __init__(self, joints: Sequence[str], robot: Robot, learned: Sequence[JointSpec]) -> None:
        self._robot = robot
        scales = {joint: _radians_per_unit(joint, robot) for joint in joints}
        self._joints = {robot.source_of(j): (j, scale) for j, scale in scales.items() if scale}
        self._bare = {source for source, (_, scale) in self._joints.items() if scale == 1}
        self._accepted = {joint.name: (joint.low, joint.high) for joint in learned}
        ranges = demonstrated_ranges(learned)
        self._usual = {s: ranges[j] for s, (j, _) in self._joints.items() if j in ranges}
        self.clear()

    def clear(self) -> None:
        self._angles: dict[str, _Angle] = {}
        self._beyond: set[str] = set()  # Sources that have read more than a turn.
        usual = (self._usual[source] for source in self._bare & self._usual.keys())
        wide = sum(max(-low, high) > 1.5 * math.tau for low, high in usual)
        self._is_other_unit = _is_other_unit(wide, len(self._bare))

    def __call__(self, sample: JointSample) -> JointSample:
        """In the robot's own units. It is the same sample if no joint has a turn to add."""
        readings = [
            (index, source, float(value) * self._joints[source][1])
            for index, (source, value) in enumerate(
                zip(sample.names, sample.positions, strict=False)
            )
            if source in self._joints and math.isfinite(value)
        ]
        if beyond := {source for _, source, angle in readings if abs(angle) > _WITHIN_A_TURN}:
            self._beyond |= beyond
            self._is_other_unit |= _is_other_unit(len(self._beyond & self._bare), len(self._bare))
        positions = [*sample.positions]
        for index, source, angle in readings:
            if turns := self._turns(source, angle, sample.stamp_ns):
                added = turns * math.tau / self._joints[source][1]
                positions[index] = float(positions[index]) + added
                sample = replace(sample, positions=positions)
        return sample

    def _turns(self, source: str, angle: float, stamp_ns: int) -> int:
        if self._is_other_unit and source in self._bare:
            return 0
        if state := self._angles.get(source):
            state.move_to(angle, stamp_ns, source not in self._beyond)
        # One that spins on from run to run must not drift out of what the student accepts.
        if not state or (state.wraps and not self._accepts(source, state)):
            first = _Angle(angle, stamp_ns, self._first_turns(source, angle))
            state = self._angles[source] = replace(first, has_wrapped=bool(state))
        return state.first_turns + state.wraps

    def _converted(self, source: str, angle: float) -> float:
        joint, scale = self._joints[source]
        return self._robot.convert(joint, angle / scale)

    def _accepts(self, source: str, state: _Angle) -> bool:
        low, high = self._accepted.get(self._joints[source][0], (-math.inf, math.inf))
        angle = state.last + (state.first_turns + state.wraps) * math.tau
        return low <= self._converted(source, angle) <= high

    def _first_turns(self, source: str, angle: float) -> int:
        low, high = self._usual.get(source, (-math.inf, math.inf))
        if source in self._beyond or max(low, -high) > _WITHIN_A_TURN:
            return 0
        here = self._converted(source, angle)
        sign = round(self._converted(source, angle + 1) - here)
        return sign * _turns_to(here, low, high)


def on_one_turn(
    episodes: Sequence[np.ndarray],
    times_s: Sequence[np.ndarray],
    joints: Sequence[str],
    robot: Robot,
) -> list[np.ndarray]:
    """Each episode's unwrapped [moment, joint], shifted where they start either side of a wrap."""
    angles = [index for index, joint in enumerate(joints) if _radians_per_unit(joint, robot)]
    starts = np.array([each[0] for each in episodes], float)
    reach = np.max([np.abs(each).max(axis=0) for each in episodes], axis=0)
    if _is_other_unit(int((reach[angles] > 1.5 * math.tau).sum()), len(angles)):
        return [*episodes]
    steps = np.concatenate([np.diff(each, axis=0) for each in episodes])
    speeds = np.abs(steps) / np.concatenate([np.diff(each) for each in times_s])[:, None]
    shifts = np.zeros_like(starts)
    for index in angles:
        if np.percentile(speeds[:, index], 99) <= _FASTEST_RAD_PER_S:
            shifts[:, index] = math.tau * _turns_together(starts[:, index])
    return [
        (each + shift).astype(each.dtype) if shift.any() else each
        for each, shift in zip(episodes, shifts, strict=True)
    ]


def _turns_together(starts: np.ndarray) -> np.ndarray:
    """The turns that gather starts which lie close on the circle, but a turn apart as numbers."""
    mean = math.atan2(np.sin(starts).mean(), np.cos(starts).mean())
    # Angles about the usual wraps, at 0 and at pi, come out about those two values.
    turns = np.round((mean + math.tau * (mean < -math.pi / 2) - starts) / math.tau)
    gathered = np.ptp(starts + math.tau * turns)
    is_split = np.ptp(starts) < 2 * math.tau and gathered < np.ptp(starts) / 3
    return np.asarray(turns * is_split)

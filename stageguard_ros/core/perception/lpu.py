"""Local process units (LPUs): where the current one began, and the window a student is shown."""

from collections import deque
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.verification import Sight
from stageguard_ros.core.samples import Floats

# Distances are in seconds of travel at the demonstrations' typical speed.
DEAD_BAND = 0.05
_STILL_AFTER_S = 0.5
_GRIPPER_STROKE = 0.15

T = TypeVar("T")


class UnitCutter:
    """Starts a unit when a gripper reverses, or the robot starts, stops or turns back."""

    def __init__(self, time_s: float, pose: Floats, openings: Floats) -> None:
        self.travel = 0.0
        self.moving = False
        self._moved_s = time_s
        self._anchor = self._origin = pose
        self._extremes = openings
        self._strokes = np.zeros_like(openings)

    def push(self, time_s: float, pose: Floats, openings: Floats) -> bool:
        """Take the next moment, and say whether a new unit begins with it."""
        step = pose - self._anchor
        distance = float(np.linalg.norm(step))
        was_moving, turned = self.moving, False
        if distance > DEAD_BAND:
            turned = float(step @ (self._anchor - self._origin)) < 0
            self.travel += distance
            self.moving, self._moved_s, self._anchor = True, time_s, pose
        elif time_s - self._moved_s >= _STILL_AFTER_S:
            self.moving = False
        begins = self._gripper_reversed(openings) or turned or self.moving != was_moving
        if begins:
            self._origin = pose
        return begins

    def _gripper_reversed(self, openings: Floats) -> bool:
        # Strokes, not a fixed threshold: a gripper that closes on a wide object barely moves.
        change = openings - self._extremes
        onward = np.sign(change) == self._strokes
        reverses = ~onward & (np.abs(change) > _GRIPPER_STROKE)
        self._strokes = np.where(reverses, np.sign(change), self._strokes)
        self._extremes = np.where(onward | reverses, openings, self._extremes)
        return bool(reverses.any())


@dataclass(frozen=True)
class _Step(Generic[T]):
    travel: float
    pose: Floats
    frames: T


@dataclass(frozen=True)
class WindowView(Generic[T]):
    """What one decision rests on.

    `frames` holds the unit's start, each lag and the present. `joints` holds the change since each
    lag and since the unit's start, then each gripper's opening. Absolute angles and the time are
    left out: with ten demonstrations a student memorises them.
    `sights` are the verifier's of the present, by learned instruction.
    """

    frames: tuple[T, ...]
    joints: Floats
    moving: bool
    travel: float = 0.0
    sights: Mapping[str, Sight] = field(default_factory=dict)


class LpuWindow(Generic[T]):
    """A bounded history of encoded frames. A pause adds nothing to it, so it forgets nothing."""

    def __init__(self, spec: InputSpec) -> None:
        self._spec = spec
        reach = max(*spec.frame_lags, *spec.joint_lags)
        self._steps: deque[_Step[T]] = deque(maxlen=int(reach / DEAD_BAND) + 2)
        self._cutter: UnitCutter | None = None

    def __len__(self) -> int:
        return len(self._steps)

    def push(self, time_s: float, pose: Floats, joints: Floats, frames: T) -> WindowView[T]:
        openings = joints[self._spec.grippers]
        if self._cutter is None:
            self._cutter = UnitCutter(time_s, pose, openings)
        was_moving = self._cutter.moving
        begins = self._cutter.push(time_s, pose, openings)
        # A rest shows nothing new, so the window stays on the unit that led to it.
        begins &= self._cutter.moving or not was_moving
        now = _Step(self._cutter.travel, pose, frames)
        if begins or not self._steps:
            # The change happened between two decisions, so the unit began at the earlier one.
            self._unit_start: _Step[T] = self._steps[-1] if self._steps else now
        if self._steps and self._steps[-1].travel == now.travel:
            self._steps.pop()
        self._steps.append(now)

        earlier = [self._nearest(now.travel - lag).frames for lag in self._spec.frame_lags]
        return WindowView(
            frames=(self._unit_start.frames, *earlier, frames),
            joints=self._joint_features(now, openings),
            moving=self._cutter.moving,
            travel=now.travel,
        )

    def peek(self, time_s: float, pose: Floats, joints: Floats, frames: T) -> WindowView[T]:
        """What `push` would give, but the history stays as it is."""
        fork = copy(self)
        fork._steps, fork._cutter = copy(self._steps), copy(self._cutter)
        return fork.push(time_s, pose, joints, frames)

    def _nearest(self, travel: float) -> _Step[T]:
        return min(self._steps, key=lambda step: abs(step.travel - travel))

    def _pose_at(self, travel: float) -> Floats:
        later = self._steps[-1]
        for step in reversed(self._steps):
            if step.travel <= travel < later.travel:
                share = (travel - step.travel) / (later.travel - step.travel)
                return step.pose + np.float32(share) * (later.pose - step.pose)
            later = step
        return later.pose

    def _joint_features(self, now: _Step[T], openings: Floats) -> Floats:
        if not self._spec.joints:
            return np.zeros(0, np.float32)
        changes = [
            (now.pose - self._pose_at(now.travel - lag)) / lag for lag in self._spec.joint_lags
        ]
        changes.append(np.tanh(now.pose - self._unit_start.pose))
        return np.concatenate([*changes, 2 * openings - 1]).astype(np.float32)

"""From observations to the windows that a student judges."""

from __future__ import annotations

import numpy as np

from stageguard_ros.core.errors import OutOfDistributionError, StageGuardError, located
from stageguard_ros.core.perception.health import CameraCheck, checked_joints
from stageguard_ros.core.perception.lpu import LpuWindow, WindowView
from stageguard_ros.core.perception.multiple_choice import TraitPredictor
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.samples import NS_PER_S, Floats, Observation

_DOUBT_S = 1.0  # A slightly unfamiliar view gets no verdict, but for this long is no `blind`.


class Perception:
    """The history behind decisions. It raises on input that is unfit. Not thread-safe."""

    def __init__(self, student: Student) -> None:
        self._student = student
        self._cameras = CameraCheck(student.spec)
        self._window: LpuWindow[Floats] = LpuWindow(student.spec)
        self._narrator = TraitPredictor(student.traits, student.spec, student.judge)
        self._doubted_s: float | None = None

    def look(self, observation: Observation) -> WindowView[Floats] | None:
        """The window with this observation added, or None while a camera is in doubt."""
        spec, time_s = self._student.spec, observation.stamp_ns / NS_PER_S
        joints = checked_joints(spec, observation)
        prepared = []
        for frame in observation.frames:
            with located(f"camera {frame.camera}"):
                prepared.append(self._student.prepare(frame))
        images = np.stack(prepared)
        pose = spec.pose(joints, images)
        if not self._cameras.is_current(time_s, images, pose):
            return None
        try:
            tokens = self._student.encode(images)
        except OutOfDistributionError as error:
            self._doubted_s = time_s if self._doubted_s is None else self._doubted_s
            if error.is_slight and time_s - self._doubted_s < _DOUBT_S:
                return None
            raise
        self._doubted_s = None
        if not np.isfinite(tokens).all():
            raise StageGuardError("the vision graph returned NaN; try precision fp32")
        return self._window.push(time_s, pose, joints, tokens)

    def narrate(self, observation: Observation, view: WindowView[Floats]) -> dict[str, str]:
        return self._narrator.push(observation.stamp_ns / NS_PER_S, view.frames[-1])

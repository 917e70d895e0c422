"""From observations to the windows that a student judges."""

from __future__ import annotations

import numpy as np

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.health import CameraCheck, checked_joints
from stageguard_ros.core.lpu import LpuWindow, WindowView
from stageguard_ros.core.samples import NS_PER_S, Floats, Observation
from stageguard_ros.core.student import Student


class Perception:
    """The history behind decisions. It raises on input that is unfit. Not thread-safe."""

    def __init__(self, student: Student) -> None:
        self._student = student
        self._cameras = CameraCheck(student.spec)
        self._window: LpuWindow[Floats] = LpuWindow(student.spec)

    def look(self, observation: Observation) -> WindowView[Floats] | None:
        """The window with this observation added, or None while a camera is in doubt."""
        spec, time_s = self._student.spec, observation.stamp_ns / NS_PER_S
        joints = checked_joints(spec, observation)
        prepared = []
        for frame in observation.frames:
            with located(f"camera {frame.camera}"):
                prepared.append(self._student.prepare(frame.load()))
        images = np.stack(prepared)
        pose = spec.pose(joints, images)
        if not self._cameras.is_current(time_s, images, pose):
            return None
        tokens = self._student.encode(images)
        if not np.isfinite(tokens).all():
            raise StageGuardError("the vision graph returned NaN; try precision fp32")
        return self._window.push(time_s, pose, joints, tokens)

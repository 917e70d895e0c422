"""The real monitor as a switcher: it gets what the node would get, and nothing else."""

from __future__ import annotations

import io
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from benchmarks.simulation.rig import CAMERAS, JOINTS
from stageguard_ros.core.events import Status, Update, Verdict
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S, Floats, Frame, JointSample, Pixels
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

if TYPE_CHECKING:
    from benchmarks.simulation.world import World


class CandidStudent(BundleStudent):
    """Also answers for the stages that the monitor did not ask about, so that all can be scored."""

    def __init__(self, bundle: Bundle, task: Task) -> None:
        super().__init__(bundle, BackendSettings(threads=1))
        self.task = task
        self.robot = bundle.manifest.robot
        self.beliefs: list[float] = []

    def judge(self, view: WindowView[Floats], instructions: Sequence[str]) -> list[Verdict]:
        everything = [stage.instruction for stage in self.task.leaves]
        verdicts = dict(zip(everything, super().judge(view, everything), strict=True))
        self.beliefs = [verdict.done for verdict in verdicts.values()]
        return [verdicts[instruction] for instruction in instructions]


def decode(jpeg: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(jpeg)))


class StudentSwitcher:
    def __init__(self, student: CandidStudent, settings: MonitorSettings) -> None:
        self._student = student
        self._monitor = Monitor(student, student.task, settings, student.robot)

    def arm(self, stage: str) -> Status:
        return self._monitor.arm(stage)

    def decide(self, world: World) -> Update | None:
        stamp_ns = round(world.time_s * NS_PER_S)
        self._monitor.add(JointSample(stamp_ns, JOINTS, world.history.joints[-1]))
        for camera in CAMERAS:
            self._monitor.add(Frame(camera, stamp_ns, partial(decode, world.photograph(camera))))
        self._student.beliefs = []
        update = self._monitor.step()
        world.history.beliefs.append((world.time_s, self._student.beliefs))
        return update

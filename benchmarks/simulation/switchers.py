"""The real monitor as a switcher, on the student or on a judge that sees no image."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from benchmarks.simulation.history import History
from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, JOINTS
from stageguard_ros.core.events import Prediction, Update, Verdict
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.predictor import Predictor, StudentPredictor
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Observation, Pixels
from stageguard_ros.core.settings import MonitorSettings, Thresholds

if TYPE_CHECKING:
    from benchmarks.simulation.world import World

# From the run so far and the armed stage, to each stage's probability of being done.
Judge = Callable[[History, int], Sequence[float]]

_STILL_RAD = 0.01


def oracle(history: History, armed: int) -> Sequence[float]:
    return [float(holds) for holds in history.holds[-1]]


def _decode(jpeg: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(jpeg)))


class StudentSwitcher:
    """It gets what the node would get, and nothing else."""

    def __init__(
        self, student: Student, task: Task, settings: MonitorSettings, robot: Robot
    ) -> None:
        self.monitor = Monitor(StudentPredictor(student, every_stage=True), task, settings, robot)

    def decide(self, world: World) -> Update | None:
        stamp_ns = round(world.time_s * NS_PER_S)
        self.monitor.add(JointSample(stamp_ns, JOINTS, world.history.joints[-1]))
        for camera in CAMERAS:
            self.monitor.add(Frame(camera, stamp_ns, partial(_decode, world.photograph(camera))))
        return self.monitor.step()


class JudgeSwitcher(Predictor):
    def __init__(self, task: Task, judge: Judge, settings: MonitorSettings) -> None:
        self.spec, self.thresholds = InputSpec(()), Thresholds()
        self.monitor = Monitor(self, task, settings)
        self._judge = judge

    def decide(self, world: World) -> Update | None:
        self._history = world.history
        return self.monitor.step(Observation(round(world.time_s * NS_PER_S)))

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        beliefs = self._judge(self._history, self.monitor.heartbeat().status.stage_index)
        moving = np.ptp(self._history.joints[-CONTROL_HZ // 2 :], axis=0).max() > _STILL_RAD
        return Prediction({i: Verdict(done, 0.0) for i, done in enumerate(beliefs)}, bool(moving))

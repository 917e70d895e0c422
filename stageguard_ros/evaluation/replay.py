"""An episode's predictions for every stage, which the monitor replays under any thresholds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stageguard_ros.core.events import Kind, Prediction, Status, Transition, Update
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.perception.predictor import Predictor, StudentPredictor
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.runtime.manifest import Calibration

Step = tuple[Observation, Prediction]


@dataclass(frozen=True)
class Run:
    """What the monitor said at each observation."""

    updates: Sequence[Update]

    @cached_property
    def statuses(self) -> list[Status]:
        return [update.status for update in self.updates]

    @cached_property
    def events(self) -> list[Transition]:
        return [event for update in self.updates for event in update.transitions]

    @property
    def times_s(self) -> np.ndarray:
        return np.array([status.time_s for status in self.statuses])

    @property
    def progress(self) -> np.ndarray:
        return np.array([status.task_progress for status in self.statuses])

    @property
    def decided(self) -> np.ndarray:
        return np.array([update.decided for update in self.updates], bool)

    @property
    def completes(self) -> bool:
        return any(e.kind is Kind.ADVANCE and not e.active_stage for e in self.events)


@dataclass(frozen=True)
class Trace:
    task: Task
    settings: MonitorSettings
    steps: Sequence[Step]

    @classmethod
    def record(
        cls, student: Student, task: Task, stream: Iterable[Observation], settings: MonitorSettings
    ) -> Trace:
        _run(recorder := _Recorder(student), task, stream, settings)
        return cls(student.read(task), settings, recorder.steps)

    @property
    def observations(self) -> list[Observation]:
        return [observation for observation, _ in self.steps]

    def replay(self, thresholds: Thresholds) -> Run:
        playback = _Playback(self.steps, self.task, thresholds)
        return _run(playback, self.task, self.observations, self.settings)

    def calibrated(self, calibration: Calibration) -> Trace:
        def scaled(prediction: Prediction) -> Prediction:
            raw = prediction.verdicts.items()
            verdicts = {stage: replace(v, done=calibration.apply(v.done)) for stage, v in raw}
            return replace(prediction, verdicts=verdicts)

        return replace(self, steps=[(seen, scaled(prediction)) for seen, prediction in self.steps])


def _run(
    predictor: Predictor, task: Task, stream: Iterable[Observation], settings: MonitorSettings
) -> Run:
    # The observations are aligned already, so it no longer matters where a signal came from.
    signals = dict.fromkeys(task.signals(predictor.spec.joint_names), SignalSource())
    monitor = Monitor(predictor, task, settings, Robot(signals=signals))
    monitor.start_episode(origin_ns=0)
    return Run([replace(update, frames=()) for update in monitor.run(stream)])


class _Recorder(StudentPredictor):
    def __init__(self, student: Student) -> None:
        super().__init__(student, every_stage=True)
        self.steps: list[Step] = []

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        prediction = super().predict(observation, task, stages)
        self.steps.append((replace(observation, frames=()), prediction))
        return prediction


class _Playback(Predictor):
    def __init__(self, steps: Sequence[Step], task: Task, thresholds: Thresholds) -> None:
        grippers = {each.joint for stage in task.leaves for each in stage.conditions if each.state}
        joints = tuple(JointSpec(name, 0, 1, 1, is_gripper=True) for name in grippers)
        self.spec, self.thresholds = InputSpec((), joints), thresholds
        self._steps = iter(steps)

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        """Under other thresholds, the monitor may pass over a second look."""
        return next(said for seen, said in self._steps if seen is observation)

"""From observations to predictions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from stageguard_ros.core.errors import StageGuardError, TransientError
from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.perception.health import CameraCheck, checked_inputs
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow, WindowView
from stageguard_ros.core.perception.multiple_choice import TraitPredictor
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation
from stageguard_ros.core.settings import Thresholds

_RATE_FACTOR = 2.0  # Training replays demonstrations this much faster and slower.
_UNJUDGED = Verdict(0.0, 0.0)  # For an unreadable stage. The tracker draws nothing from it.


class Predictor(Protocol):
    """What a monitor asks: a student, a stored trace, or a benchmark's oracle."""

    spec: InputSpec
    thresholds: Thresholds

    def read(self, task: Task) -> Task:
        """The plan as this predictor understands it, which is the one to give to `predict`."""
        return task

    def check(self, task: Task, rate_hz: float) -> list[str]:
        """Warnings about watching `task` at this rate. Raises if that cannot be done at all."""
        return []

    def reset(self) -> None:
        """Forget earlier observations."""
        return

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        """Verdicts on `stages` at least. They must not depend on which others are asked about."""


class StudentPredictor(Predictor):
    """With `every_stage` it also answers what it was not asked, so that all can be scored."""

    def __init__(self, student: Student, every_stage: bool = False) -> None:
        self.spec, self.thresholds = student.spec, student.thresholds
        self._student = student
        self._every_stage = every_stage
        self.reset()

    def read(self, task: Task) -> Task:
        return self._student.read(task)

    def check(self, task: Task, rate_hz: float) -> list[str]:
        low, high = self._student.rate_hz / _RATE_FACTOR, self._student.rate_hz * _RATE_FACTOR
        off_rate = (
            f"rate_hz is {rate_hz:g}, and the student was trained for {low:g} to {high:g}; "
            "use such a rate, or check this one with `stageguard eval --rate-hz`"
        )
        return self._student.check(task) + ([] if low <= rate_hz <= high else [off_rate])

    def reset(self) -> None:
        self._cameras = CameraCheck(self.spec)
        self._window: LpuWindow[Floats] = LpuWindow(self.spec)
        self._traits = TraitPredictor(self._student.traits, self.spec, self._student.judge)

    def predict(self, observation: Observation, task: Task, stages: Sequence[int]) -> Prediction:
        stages = range(len(task.leaves)) if self._every_stage else stages
        try:
            view = self.look(observation)
            wordings = self.wordings(task, stages)
            verdicts = self._student.judge(view, [*wordings.values()]) if wordings else []
            if not all(math.isfinite(verdict.done + verdict.progress) for verdict in verdicts):
                raise StageGuardError("the decision graph returned NaN; try precision fp32")
            traits = self._traits.push(observation.time_s, view.frames[-1])
        except StageGuardError as error:
            return Prediction(problem=str(error), transient=isinstance(error, TransientError))
        by_stage = dict.fromkeys(stages, _UNJUDGED) | dict(zip(wordings, verdicts, strict=True))
        every, usual = self.wordings(task, range(len(task.leaves))), dict(self.spec.stage_travel)
        openings = tuple(observation.joints[self.spec.joint_names[i]] for i in self.spec.grippers)
        unheld = self.spec.unheld(openings)
        return Prediction(
            by_stage,
            view.moving,
            view=view,
            traits=traits,
            seen={i: view.sights[text].done for i, text in every.items() if text in view.sights},
            travel=view.travel,
            usual_travel={i: usual[text] for i, text in every.items() if text in usual},
            openings=openings,
            empty_handed=tuple(i for i, text in every.items() if text in unheld),
        )

    @staticmethod
    def wordings(task: Task, stages: Sequence[int]) -> dict[int, str]:
        """The learned wording of each of those stages that has one, in a plan that was `read`."""
        leaves = task.leaves
        return {stage: leaves[stage].wording for stage in stages if not leaves[stage].unreadable}

    def look(self, observation: Observation) -> WindowView[Floats]:
        """The window with this observation added. Raises on input that is unfit."""
        joints, images = checked_inputs(self.spec, observation, self._student.prepare)
        pose = self.spec.pose(joints, images)
        self._cameras.check(observation.time_s, images, pose)
        if not np.isfinite((encoded := self._student.encode(images)).tokens).all():
            raise StageGuardError("the vision graph returned NaN; try precision fp32")
        view = self._window.push(observation.time_s, pose, joints, encoded.tokens)
        return replace(view, sights=encoded.sights)

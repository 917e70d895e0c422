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
from stageguard_ros.core.perception.student import Encoded, Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation, Pixels
from stageguard_ros.core.settings import Thresholds

_RATE_FACTOR = 2.0  # Training replays demonstrations this much faster.
_EARLY = 0.7  # Of the period of training. A moment that comes sooner stays out of the history.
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
        low = self._student.rate_hz / _RATE_FACTOR
        too_slow = (
            f"rate_hz is {rate_hz:g}, and the student was trained for {low:g} or more; "
            "use such a rate, or check this one with `stageguard eval --rate-hz`"
        )
        return self._student.check(task) + ([] if rate_hz >= low else [too_slow])

    def reset(self) -> None:
        self._cameras = CameraCheck(self.spec)
        self._window: LpuWindow[Floats] = LpuWindow(self.spec)
        self._pushed_s = -math.inf
        self._last: tuple[Pixels, Encoded] | None = None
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
            wrists_alone=not self.spec.has_fixed_camera,
        )

    @staticmethod
    def wordings(task: Task, stages: Sequence[int]) -> dict[int, str]:
        """The learned wording of each of those stages that has one, in a plan that was `read`."""
        leaves = task.leaves
        return {stage: leaves[stage].wording for stage in stages if not leaves[stage].unreadable}

    def look(self, observation: Observation) -> WindowView[Floats]:
        """The window up to this observation. Raises on input that is unfit.

        The history keeps the rate of training, so a verdict hardly depends on the decisions' rate.
        """
        joints, images = checked_inputs(self.spec, observation, self._student.prepare)
        time_s, pose = observation.time_s, self.spec.pose(joints, images)
        self._cameras.check(time_s, images, pose)
        encoded, add = self._encode(images), self._window.peek
        if (time_s - self._pushed_s) * self._student.rate_hz >= _EARLY:
            add, self._pushed_s = self._window.push, time_s
        return replace(add(time_s, pose, joints, encoded.tokens), sights=encoded.sights)

    def _encode(self, images: Pixels) -> Encoded:
        """Only the very same pictures reuse features: a tolerance could hide a small object."""
        if not (self._last and np.array_equal(self._last[0], images)):
            if not np.isfinite((encoded := self._student.encode(images)).tokens).all():
                raise StageGuardError("the vision graph returned NaN; try precision fp32")
            self._last = images, encoded
        return self._last[1]

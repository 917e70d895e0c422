"""After VIP: a stage is done when the view is near its goal image, in a frozen encoder."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder
from stageguard_ros.evaluation.baselines.scores import ScoreScale
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import as_moments, pixels
from stageguard_ros.evaluation.replay import Moment


class GoalImage:
    """A stage's goal is the mean of the views just after the demonstrations completed it."""

    thresholds = Thresholds(done=0.5, undone=0.01)

    def __init__(self, clips: Sequence[Clip], encoder: FrozenEncoder) -> None:
        self._encoder = encoder
        goals = []
        for stage in clips[0].truth.task.leaves:
            views = [
                clip.images_at(np.array([change.time_s + clip.step_s]))[0]
                for clip in clips
                for change in clip.truth.transitions
                if (change.kind, change.stage) == (Kind.ADVANCE, stage.name)
            ]
            goals.append(encoder.encode(views).mean(axis=0))
        self._goals = np.array(goals)
        self._scale = ScoreScale(
            [(c.truth, c.path(), self._nearness(c.play(c.path()))) for c in clips], holds=False
        )

    def judge_all(self, task: Task, observations: Sequence[Observation]) -> list[Moment]:
        done, progress = self._scale.verdicts(self._nearness(observations))
        # Moving on from a goal image is no sign that the stage came undone, so it never says so.
        return as_moments(observations, done.clip(2 * self.thresholds.undone), progress)

    def _nearness(self, observations: Sequence[Observation]) -> Floats:
        features = self._encoder.encode(map(pixels, observations))
        return np.asarray(-np.linalg.norm(features[:, None] - self._goals, axis=-1))

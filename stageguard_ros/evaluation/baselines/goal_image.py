"""After VIP: a stage is done when the view is near its goal image, in a frozen encoder."""

from collections.abc import Sequence

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.baselines.encoder import FrozenEncoder
from stageguard_ros.evaluation.baselines.scores import ScoreScale
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Baseline, Stream


class GoalImage(Baseline):
    """A stage's goal is the mean of the views just after the demonstrations completed it."""

    regresses = False  # Moving on from a goal image is no sign that the stage came undone.

    def __init__(self, clips: Sequence[Clip], encoder: FrozenEncoder) -> None:
        self._encoder = encoder
        runs, goals = [(clip.truth, *clip.usable()) for clip in clips], []
        for stage in clips[0].truth.task.leaves:
            views = [
                observations[min(int(sum(times_s <= change.time_s)), len(times_s) - 1)]
                for truth, times_s, observations in runs
                for change in truth.transitions
                if (change.kind, change.stage) == (Kind.ADVANCE, stage.name)
            ]
            goals.append(encoder.encode(views).mean(axis=0))
        self._goals = np.array(goals)
        scores = [(truth, times_s, self._nearness(its)) for truth, times_s, its in runs]
        self._scale = ScoreScale(scores, holds=False)

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        return self._scale.verdicts(self._nearness(observations))

    def _nearness(self, observations: Stream) -> Floats:
        features = self._encoder.encode(observations)
        return np.asarray(-np.linalg.norm(features[:, None] - self._goals, axis=-1))

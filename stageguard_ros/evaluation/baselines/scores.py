"""Turns a baseline's raw score for each stage into verdicts, by what the demonstrations show."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import Floats
from stageguard_ros.recordings.dataset import Times


class ScoreScale:
    """A logistic curve for each stage, fitted on the moments at which a tracker asks about it.

    Without `holds`, those at which the stage must merely still hold are left out.
    """

    def __init__(self, runs: Sequence[tuple[Truth, Times, Floats]], holds: bool = True) -> None:
        task, rows = runs[0][0].task, []
        for index, stage in enumerate(task.leaves):
            scores, done = [], []
            for truth, times_s, its in runs:
                for time_s, score in zip(times_s, its[:, index], strict=True):
                    is_recent = index not in truth.cursor(time_s - 1.0).done
                    if index in truth.asked(time_s) and (holds or is_recent):
                        scores.append(score)
                        done.append(truth.is_done(stage.name, time_s))
            rows.append(_fit(np.array(scores), np.array(done)))
        self._slope, self._offset, self._low, self._span = np.array(rows, np.float32).T

    def verdicts(self, scores: Floats) -> tuple[Floats, Floats]:
        """Done and progress, from and as [moment, stage]."""
        progress = ((scores - self._low) / self._span).clip(0, 1)
        return expit(self._slope * scores + self._offset), progress


def _fit(scores: Floats, done: np.ndarray) -> tuple[float, float, float, float]:
    if done.all() or not done.any():
        return 0.0, 0.0, 0.0, 1.0
    mean, spread = scores.mean(), scores.std() + 1e-6
    curve = LogisticRegression(C=100, class_weight="balanced")
    curve.fit(((scores - mean) / spread)[:, None], done)
    slope, low = curve.coef_[0, 0] / spread, np.percentile(scores[~done], 10)
    return slope, curve.intercept_[0] - slope * mean, low, max(np.median(scores[done]) - low, 1e-6)

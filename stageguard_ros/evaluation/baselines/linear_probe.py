"""Logistic regression for each stage, on a frozen encoder's mean and maximum patch features."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.baselines.encoder import MAX_PATCH, MEAN_PATCH, FrozenEncoder
from stageguard_ros.evaluation.baselines.targets import frame_labels
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Baseline, Stream

_PARTS = (MEAN_PATCH, MAX_PATCH)
_C = 0.1


class LinearProbe(Baseline):
    def __init__(self, clips: Sequence[Clip], encoder: FrozenEncoder) -> None:
        self._encoder = encoder
        observations, done, taught = frame_labels(clips)
        features = encoder.encode(observations, _PARTS)
        self._models = []
        for labels, rows in zip(done.T, taught.T, strict=True):
            model = make_pipeline(StandardScaler(), LogisticRegression(C=_C, max_iter=1000))
            is_mixed = len(set(labels[rows])) == 2
            self._models.append(model.fit(features[rows], labels[rows]) if is_mixed else None)

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        features = self._encoder.encode(observations, _PARTS)
        never = np.zeros(len(features))
        done = np.array([m.predict_proba(features)[:, 1] if m else never for m in self._models]).T
        return done, done

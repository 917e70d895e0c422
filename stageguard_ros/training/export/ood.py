"""Measures what each camera usually shows, so that the student can abstain on anything else."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.training.data.demonstrations import Demonstration

_FOLDS = 8
_SHRINKAGE = 0.01
_USUAL_PERCENTILE = 95
_MARGIN = 1.2
_LONE_MARGIN = 4.0  # One demonstration has no other to be measured against.


def fit_ood_detector(demonstrations: Sequence[Demonstration]) -> OodDetector:
    """The limit is set by how far each episode lies from a fit that did not include it."""
    scenes = [
        np.stack([moment.mean(axis=-2, dtype=np.float32) for moment in d.patches])
        for d in demonstrations
    ]
    folds = [scenes[start::_FOLDS] for start in range(min(_FOLDS, len(scenes)))]
    whole, distances = _fit(scenes), []
    for fold in folds:
        others = [each for other in folds if other is not fold for each in other]
        model = _fit(others) if others else whole
        distances += [model.distances(each[:, 0]) for each in fold]
    usual = np.percentile(np.concatenate(distances), _USUAL_PERCENTILE, axis=0)
    limits = np.maximum(usual * (_MARGIN if len(folds) > 1 else _LONE_MARGIN), 1e-3)
    return replace(whole, axes=(whole.axes / limits[:, None, None]).astype(np.float32))


def _fit(scenes: Sequence[Floats]) -> OodDetector:
    """A Gaussian for each camera. `scenes` are [moment, view, camera, feature]."""
    rows = np.concatenate([each.reshape(-1, *each.shape[2:]) for each in scenes])
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-4
    standard = ((rows - centre) / spread).transpose(1, 0, 2)
    variances, axes = np.linalg.eigh(standard.transpose(0, 2, 1) @ standard / len(rows))
    return OodDetector(centre, spread, axes / np.sqrt(variances[:, None].clip(0) + _SHRINKAGE))

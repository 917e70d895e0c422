"""Measures what each camera usually shows, so that the student can abstain on anything else."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.training.data.demonstrations import Demonstration

_FOLDS = 5
_EDGE_SCENES = 100
_SHRINKAGE = 0.1  # Damps the least varied directions, where the rounding to 8 bits shows most.
_USUAL_PERCENTILE = 95
_MARGIN = 1.35
_LONE_MARGIN = 4.0  # One demonstration has no other to be measured against.


def fit_ood_detector(
    demonstrations: Sequence[Demonstration], earlier: OodDetector | None = None
) -> OodDetector:
    """The limit is set by how far each episode lies from a fit that did not include it.

    What an `earlier` detector found familiar stays so.
    """
    scenes = [
        d.scenes if d.unsure is None else d.scenes[~d.unsure.all(axis=1)] for d in demonstrations
    ]
    scenes = [each for each in scenes if len(each)]
    recalled, edge = (
        _recall(earlier, sum(each[..., 0, 0].size for each in scenes)) if earlier else ([], [])
    )
    folds = [scenes[start::_FOLDS] for start in range(min(_FOLDS, len(scenes)))]
    whole, distances = _fit([*scenes, *recalled]), []
    for fold in folds:
        others = [*(each for other in folds if other is not fold for each in other), *recalled]
        model = _fit(others) if others else whole
        distances += [model.distances(each[:, 0]) for each in fold]
    usual = np.percentile(np.concatenate(distances), _USUAL_PERCENTILE, axis=0)
    margin = _MARGIN if len(folds) > 1 or earlier else _LONE_MARGIN
    limits = np.max(
        [usual * margin, *(np.median(whole.distances(e), axis=0) for e in edge)], axis=0
    )
    axes = whole.axes / limits.clip(1e-3)[:, None, None]
    return replace(whole, axes=axes.astype(np.float32))


def _recall(detector: OodDetector, count: int) -> tuple[list[Floats], list[Floats]]:
    """Scenes drawn from the detector's Gaussian, and scenes that lie right at its limit."""
    cameras, features = detector.centre.shape
    white = np.random.default_rng(0).normal(size=(cameras, max(count, 4 * features), features))
    standard = (white @ np.linalg.inv(detector.axes.astype(float))).transpose(1, 0, 2)
    drawn = standard / np.sqrt(np.square(standard).mean(axis=(0, 2), keepdims=True))
    edge = standard[:_EDGE_SCENES] / np.sqrt(features)
    drawn, edge = (
        (detector.centre + each * detector.spread).astype(np.float32) for each in (drawn, edge)
    )
    return [drawn[:, None]], [edge]


def _fit(scenes: Sequence[Floats]) -> OodDetector:
    """A Gaussian for each camera. `scenes` are [moment, view, camera, feature]."""
    rows = np.concatenate([each.reshape(-1, *each.shape[2:]) for each in scenes])
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-4
    standard = ((rows - centre) / spread).transpose(1, 0, 2)
    variances, axes = np.linalg.eigh(standard.transpose(0, 2, 1) @ standard / len(rows))
    return OodDetector(centre, spread, axes / np.sqrt(variances[:, None].clip(0) + _SHRINKAGE))

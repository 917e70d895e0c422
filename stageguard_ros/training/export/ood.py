"""Measures what each camera usually shows, so that the student can abstain on anything else."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.training.data.demonstrations import (
    Demonstration,
    fixed_cameras,
    roaming_cameras,
)
from stageguard_ros.training.model.pooler import STATISTICS

_FOLDS = 5
_EDGE_SCENES = 100
_SHRINKAGE = 0.1  # Damps the least varied directions, where the rounding to 8 bits shows most.
_USUAL_PERCENTILE = 95
_MARGIN = 1.25
# A wrist camera sees whatever the robot gets up to, and a fixed one still vouches for the scene.
_ROAMING_MARGIN = 1.5
_WRISTS_ALONE_MARGIN = 1.17  # Their views vary so much that another scene lies close.
_LONE_MARGIN = 4.0  # One demonstration has no other to be measured against.


def fit_ood_detector(
    demonstrations: Sequence[Demonstration], earlier: OodDetector | None = None
) -> OodDetector:
    """The limit is set by how far each episode lies from a fit that did not include it.

    What an `earlier` detector found familiar stays so, and only its statistics are used.
    """
    scenes = [
        d.scenes if d.unsure is None else d.scenes[~d.unsure.all(axis=1)] for d in demonstrations
    ]
    statistics = earlier.centre.shape[1] if earlier else STATISTICS
    width = scenes[0].shape[-1] // STATISTICS * statistics
    scenes = [each[..., :width] for each in scenes if len(each)]
    recalled, edge = (
        _recall(earlier, sum(each[..., 0, 0].size for each in scenes)) if earlier else ([], [])
    )
    folds = [scenes[start::_FOLDS] for start in range(min(_FOLDS, len(scenes)))]
    whole, distances = _fit([*scenes, *recalled], statistics), []
    for fold in folds:
        others = [*(each for other in folds if other is not fold for each in other), *recalled]
        model = _fit(others, statistics) if others else whole
        distances += [model.distances(each[:, 0]) for each in fold]
    usual = np.percentile(np.concatenate(distances), _USUAL_PERCENTILE, axis=0)
    margin = _MARGIN if fixed_cameras(demonstrations).any() else _WRISTS_ALONE_MARGIN
    margin = margin if len(folds) > 1 or earlier else _LONE_MARGIN
    usual = usual * np.where(roaming_cameras(demonstrations), _ROAMING_MARGIN, 1.0)
    limits = np.max(
        [usual * margin, *(np.median(whole.distances(e), axis=0) for e in edge)], axis=0
    )
    axes = whole.axes / limits.clip(1e-3)[:, None, None, None]
    return replace(whole, axes=axes.astype(np.float32))


def _recall(detector: OodDetector, count: int) -> tuple[list[Floats], list[Floats]]:
    """Scenes drawn from the detector's Gaussian, and scenes that lie right at its limit."""
    cameras, statistics, features = detector.centre.shape
    size = cameras, statistics, max(count, 4 * features), features
    white = np.random.default_rng(0).normal(size=size)
    standard = np.moveaxis(white @ np.linalg.inv(detector.axes.astype(float)), 2, 0)
    drawn = standard / np.sqrt(np.square(standard).mean(axis=(0, 3), keepdims=True))
    edge = standard[:_EDGE_SCENES] / np.sqrt(features)
    drawn, edge = (
        (detector.centre + each * detector.spread)
        .astype(np.float32)
        .reshape(len(each), cameras, -1)
        for each in (drawn, edge)
    )
    return [drawn[:, None]], [edge]


def _fit(scenes: Sequence[Floats], statistics: int) -> OodDetector:
    """A Gaussian for each camera and statistic. `scenes` are [moment, view, camera, feature]."""
    cameras, width = scenes[0].shape[2:]
    shape = -1, cameras, statistics, width // statistics
    rows = np.concatenate([each.reshape(shape) for each in scenes])
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-4
    standard = np.ascontiguousarray(np.moveaxis((rows - centre) / spread, 0, 2))
    variances, axes = np.linalg.eigh(standard.swapaxes(2, 3) @ standard / len(rows))
    return OodDetector(centre, spread, axes / np.sqrt(variances[:, :, None].clip(0) + _SHRINKAGE))

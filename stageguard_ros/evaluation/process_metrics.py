"""How a run got where it got, from its progress curve, as PRM-as-a-Judge defines it."""

from collections.abc import Sequence

import numpy as np

_MILESTONES = (0.25, 0.5, 0.75, 1.0)
_STAGNANT_STEP = 0.005


def process_metrics(progress: Sequence[float]) -> dict[str, float]:
    """`stagnation` counts steps, so it compares only between curves of one rate."""
    curve = np.array([0.0, *progress])
    steps, peak = np.abs(np.diff(curve)), float(curve.max())
    metrics = {
        "milestone": max((mark for mark in _MILESTONES if peak >= mark), default=0.0),
        "max_progress": peak,
        "path_efficiency": curve[-1] ** 2 / steps.sum() if steps.any() else 0.0,
        "regret": np.mean(np.maximum.accumulate(curve) - curve),
        "stagnation": np.mean(steps < _STAGNANT_STEP) if len(steps) else 0.0,
    }
    return {name: round(float(value), 4) for name, value in metrics.items()}

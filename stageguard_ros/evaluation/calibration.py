"""Sets a student's temperature and thresholds on episodes that it was not trained on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.evaluation.scorecard import beliefs_and_truths, score
from stageguard_ros.runtime.manifest import Calibration

_SHARPNESS = np.geomspace(0.4, 2.0, 33)
# The first value wins ties, since a few episodes are thin evidence against it. They often hold no
# regress at all, and a missed one lets the plan finish undone, so that threshold starts out high.
_DONE = (0.7, 0.8, 0.6, 0.9, 0.95)
_UNDONE = (0.4, 0.3, 0.2, 0.1, 0.05)


def calibrate(traces: Sequence[Trace], tolerance_s: float) -> Calibration:
    """`traces` hold the student's raw verdicts."""
    beliefs, truths = beliefs_and_truths(traces)
    if truths.all() or not truths.any():
        return Calibration()
    margins = np.where(truths, 1, -1) * _logit(beliefs)
    losses = np.logaddexp(0, -_SHARPNESS[:, None] * margins).mean(axis=1)
    sharpened = Calibration(round(float(_SHARPNESS[losses.argmin()]), 3))

    def merit(thresholds: Thresholds) -> int:
        result = score(traces, thresholds, tolerance_s)
        # A false advance is the costly error.
        false = [each.predicted - each.hits for each in (result.advances, result.regresses)]
        return result.advances.hits + result.regresses.hits - 2 * false[0] - false[1]

    best = max((Thresholds(*pair) for pair in product(_DONE, _UNDONE)), key=merit)
    done, undone = (round(sharpened.apply(each), 4) for each in (best.done, best.undone))
    return replace(sharpened, thresholds=Thresholds(done, undone))


def calibrated(trace: Trace, calibration: Calibration) -> Trace:
    return trace.rejudged(
        lambda moments: [
            [replace(v, done=calibration.apply(v.done)) for v in m.verdicts] for m in moments
        ]
    )


def _logit(probabilities: np.ndarray) -> np.ndarray:
    safe = probabilities.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(safe / (1 - safe)))

"""Sets a temperature and thresholds on held-out episodes, for a student and a baseline alike."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.metrics import Counts, beliefs, count_matches, matches
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.runtime.manifest import Calibration

_SHARPNESS = np.geomspace(0.4, 2.0, 33)
# The first value wins ties, since a few episodes are thin evidence against it. They often hold no
# regress at all, and a missed one lets the plan finish undone, so that threshold starts out high.
_DONE = (0.7, 0.8, 0.6, 0.9, 0.95)
_UNDONE = (0.4, 0.3, 0.2, 0.1, 0.05)
SURE = 0.8
_FIRST = Thresholds(_DONE[0], _UNDONE[0])
_NEVER = -1.0
_COST_IF_FALSE = {Kind.ADVANCE: 2, Kind.REGRESS: 1}


def calibrate(
    episodes: Sequence[tuple[Truth, Trace]],
    tolerance_s: float,
    regresses: bool = True,
    first: Thresholds = _FIRST,
) -> Calibration:
    """The traces hold raw verdicts. Without `regresses`, no stage is ever to look undone."""
    pairs = [
        pair for truth, trace in episodes for pair in beliefs(truth, trace.replay(Thresholds()))
    ]
    said, true = np.reshape(pairs, (-1, 2)).T
    if true.all() or not true.any():
        return Calibration(thresholds=Thresholds() if regresses else Thresholds(undone=_NEVER))
    said = said.clip(1e-6, 1 - 1e-6)
    margins = (2 * true - 1) * np.log(said / (1 - said))
    losses = np.logaddexp(0, -_SHARPNESS[:, None] * margins).mean(axis=1)
    sharpened = Calibration(round(float(_SHARPNESS[losses.argmin()]), 3))
    calibrated = [(truth, trace.calibrated(sharpened)) for truth, trace in episodes]

    def merit(thresholds: Thresholds) -> int:
        counts = Counts()
        for truth, trace in calibrated:
            counts.update(count_matches(trace.replay(thresholds).events, truth.course, tolerance_s))
        found = [(matches(counts, kind), cost) for kind, cost in _COST_IF_FALSE.items()]
        return sum(its["hits"] - cost * (its["predicted"] - its["hits"]) for its, cost in found)

    raw = dict.fromkeys((first.done, *_DONE)), dict.fromkeys((first.undone, *_UNDONE))
    done, undone = ([round(sharpened.apply(p), 4) for p in its] for its in raw)
    sure, undone = round(sharpened.apply(SURE), 4), undone if regresses else [_NEVER]
    candidates = (Thresholds(*pair, sure) for pair in product(done, undone))
    return replace(sharpened, thresholds=max(candidates, key=merit))

"""Judges that see no image, fitted on the student's demonstrations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from benchmarks.simulation.history import History
from benchmarks.simulation.rig import CONTROL_HZ, Vector
from stageguard_ros.core.plan.labels import Outcome
from stageguard_ros.core.plan.task import Task

_LAGS_S = (0.2, 0.6, 1.5, 3.0)
_STRIDE = 2


class Timer:
    """Gives each skill `margin` times the longest that it took in a clean demonstration."""

    def __init__(self, task: Task, demonstrations: Sequence[History], margin: float) -> None:
        rows = [row for each in demonstrations if not each.struck for row in each.labels(task)]
        done = [row for row in rows if row.outcome is Outcome.DONE]
        self._allowed_s = [
            margin * max(row.end_s - row.start_s for row in done if row.stage == stage.name)
            for stage in task.leaves
        ]
        self._task = task

    def __call__(self, history: History, armed: int) -> Sequence[float]:
        beliefs = [float(stage < armed) for stage in range(len(self._allowed_s))]
        starts_s = [a.start_s for a in history.attempts if self._task.index(a.stage) == armed]
        if starts_s:
            now_s = (len(history.holds) - 1) / CONTROL_HZ
            beliefs[armed] = float(now_s - starts_s[0] >= self._allowed_s[armed])
        return beliefs


class JointsOnly:
    """Trees on the joints' positions and recent changes, and on which skill was last started."""

    def __init__(self, task: Task, demonstrations: Sequence[History]) -> None:
        self._task = task
        moments = [(d, n) for d in demonstrations for n in range(0, len(d.holds), _STRIDE)]
        self._trees = ExtraTreesRegressor(50, min_samples_leaf=2, random_state=0).fit(
            [self._features(each, step) for each, step in moments],
            [each.holds[step] for each, step in moments],
        )

    def __call__(self, history: History, armed: int) -> Sequence[float]:
        features = self._features(history, len(history.joints) - 1)
        return [float(each) for each in self._trees.predict(features[None])[0]]

    def _features(self, history: History, step: int) -> Vector:
        now = np.array(history.joints[step])
        changes = [now - history.joints[max(0, step - round(s * CONTROL_HZ))] for s in _LAGS_S]
        started = [a.stage for a in history.attempts if a.start_s <= step / CONTROL_HZ]
        skill = self._task.index(started[-1]) if started else 0
        return np.concatenate([now, *changes, [skill]])

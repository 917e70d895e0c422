"""Baselines for a closed loop. They see no image, but know when each skill was started."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task

_LAGS_S = (0.2, 0.6, 1.5, 3.0)
_STRIDE = 2


@dataclass(frozen=True)
class SkillLog:
    """The joints at each control step so far, and the time and stage of each start of a skill."""

    rate_hz: float
    joints: Sequence[Sequence[float]]
    starts: Sequence[tuple[float, int]]


class SkillTimer:
    """Gives each skill `margin` times the longest that it took in the `clean` demonstrations."""

    def __init__(self, task: Task, clean: Sequence[Label], margin: float) -> None:
        done = [row for row in clean if row.outcome is Outcome.DONE]
        self._allowed_s = [
            margin * max(row.end_s - row.start_s for row in done if row.stage == stage.name)
            for stage in task.leaves
        ]

    def __call__(self, log: SkillLog, armed: int) -> Sequence[float]:
        beliefs = [float(stage < armed) for stage in range(len(self._allowed_s))]
        if starts_s := [start_s for start_s, stage in log.starts if stage == armed]:
            now_s = (len(log.joints) - 1) / log.rate_hz
            beliefs[armed] = float(now_s - starts_s[0] >= self._allowed_s[armed])
        return beliefs


class JointsAndSkill:
    """Trees on the joints' positions and recent changes. A log comes with each step's truth."""

    def __init__(self, runs: Sequence[tuple[SkillLog, Sequence[Sequence[bool]]]]) -> None:
        steps = [(log, n, holds[n]) for log, holds in runs for n in range(0, len(holds), _STRIDE)]
        self._trees = ExtraTreesRegressor(50, min_samples_leaf=2, random_state=0).fit(
            [_features(log, step) for log, step, _ in steps], [held for *_, held in steps]
        )

    def __call__(self, log: SkillLog, armed: int) -> Sequence[float]:
        return [*self._trees.predict(_features(log, len(log.joints) - 1)[None])[0].tolist()]


def _features(log: SkillLog, step: int) -> np.ndarray:
    now = np.array(log.joints[step])
    changes = [now - log.joints[max(0, step - round(s * log.rate_hz))] for s in _LAGS_S]
    started = [stage for start_s, stage in log.starts if start_s <= step / log.rate_hz]
    return np.concatenate([now, *changes, started[-1:] or [0]])

"""A demonstration may show a change by accident, as when the arm knocks something over."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.training.data.changes import stage_states
from stageguard_ros.training.data.counterfactuals import DONE, UNDONE, UNKNOWN
from stageguard_ros.training.data.demonstrations import Demonstration

_LEFT_BY_OTHERS = 0.28  # Of a pick's change, beyond which more than its object has gone.


def without_flukes(demonstrations: Sequence[Demonstration]) -> list[Demonstration]:
    """To undo such a change proves nothing, so those counterfactuals lose their labels."""
    cleaned = []
    for each in demonstrations:
        truth, effects = each.truth, each.effects.copy()
        objects = np.array(handled_since(truth.task))
        alike = (d for d in demonstrations if d.truth.task == truth.task and d.truth.labels)
        others = [other for other in alike if other is not each]
        for camera, stage in np.argwhere(each.changed.any(axis=(2, 3))).tolist():
            if others and _is_fluke(each, others, camera, stage):
                done, _ = stage_states(truth, truth.task.leaves[stage].name, each.times_s)
                own = effects[:, :, camera]
                rests_on_it = (own == DONE) | (own == UNDONE) & done[:, None, None]
                own[rests_on_it & (objects == objects[stage])] = UNKNOWN
        cleaned.append(replace(each, effects=effects))
    return cleaned


def _is_fluke(own: Demonstration, others: Sequence[Demonstration], camera: int, stage: int) -> bool:
    """Under half show any change, or what went missing in a pick is still there in the others."""
    ends = [d.before_and_after[camera, stage, 1] for d in others if d.changed[camera, stage].any()]
    if 2 * (len(ends) + 1) < len(others) + 1:
        return True
    if not ends or stage not in picks(own.truth.task):
        return False
    before, after = own.before_and_after[camera, stage].astype(float)
    to_before, to_after = (
        np.median(np.abs(ends - x).mean(axis=-1), axis=0) for x in (before, after)
    )
    levels = np.abs(after - before).mean(axis=-1) * own.changed[camera, stage]
    return bool(levels[to_before < to_after].sum() > _LEFT_BY_OTHERS * levels.sum())

"""Which openings of a gripper can hold each pick's object, and when a run has them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.plan.handling import picks
from stageguard_ros.core.plan.labels import Outcome
from stageguard_ros.training.data.demonstrations import Demonstration

_GRIPPED_S = 0.4  # After a pick's label, which may come before the fingers have closed.
_THIN, _WIDE = 0.16, 0.92  # Beyond these, a full hand reads much like an empty one.
_SHUT, _NO_LIMIT = 0.08, 2.0


def with_grips(spec: InputSpec, demonstrations: Sequence[Demonstration]) -> InputSpec:
    """The range is generous, since an object may be held another way round. It never shrinks."""
    ranges = {text: (low, high) for text, low, high in spec.grips}
    for each in demonstrations if spec.grippers else ():
        task = each.truth.task
        for label in (label for label in each.truth.labels if label.outcome is Outcome.DONE):
            if (stage := task.index(label.stage)) in picks(task):
                row = np.abs(each.times_s - label.end_s - _GRIPPED_S).argmin()
                low, high = _range(each.joints[row, spec.grippers].tolist())
                known = ranges.get(text := task.leaves[stage].instruction, (low, high))
                ranges[text] = min(low, known[0]), max(high, known[1])
    return replace(spec, grips=tuple((text, *its) for text, its in ranges.items()))


def grasps(spec: InputSpec, demonstration: Demonstration, pick: int) -> list[tuple[float, float]]:
    """When the gripper closed on something as wide as the pick's object, and when it let go.

    There are none unless the robot has one gripper, which tells a full hand from an empty one.
    """
    ranges = {text: (low, high) for text, low, high in spec.grips}
    low, high = ranges.get(demonstration.truth.task.leaves[pick].instruction, (_SHUT, _NO_LIMIT))
    if len(spec.grippers) != 1 or low < 0 or high > 1:
        return []
    openings, times_s = demonstration.joints[:, spec.grippers[0]], demonstration.times_s
    spans = ndimage.find_objects(ndimage.label((low <= openings) & (openings <= high))[0])
    return [(times_s[rows][0], times_s[rows][-1]) for rows in spans]


def _range(openings: Sequence[float]) -> tuple[float, float]:
    """Any gripper that is not wide open may be the one that holds it."""
    if not (closed := [each for each in openings if each < _WIDE]):
        return _SHUT, _NO_LIMIT
    return _SHUT if min(closed) > _THIN else -_NO_LIMIT, round((max(closed) + 1) / 2, 3)

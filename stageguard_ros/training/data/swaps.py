"""What it does to a stage's label if the wrist cameras come from another moment."""

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.plan.handling import handled_since
from stageguard_ros.core.plan.task import Task
from stageguard_ros.training.data.counterfactuals import KEPT, UNDONE, UNKNOWN
from stageguard_ros.training.data.targets import Targets

_CLEAR_S = 1.0  # This far from a transition, every camera shows a stage's state.
_LEFT_S = 1.5  # By then the robot has left a finished object.

_AHEAD, _NEARLY, _AT_HAND, _LEFT = range(4)
# By a stage's phase at the moment itself, and at the other. One that the robot has left is done
# wherever they look. One at hand must show in them too, which is how a drop is noticed.
SWAP_EFFECTS = np.array(
    [
        [KEPT, KEPT, KEPT, KEPT],
        [KEPT, KEPT, UNKNOWN, UNKNOWN],
        [UNDONE, UNKNOWN, KEPT, UNKNOWN],
        [KEPT, KEPT, KEPT, KEPT],
    ],
    np.uint8,
)


def phases(task: Task, targets: Targets) -> NDArray[np.intp]:
    """[moment, stage]."""
    objects = np.array(handled_since(task))
    done, is_clear = targets.done > 0, targets.to_transition_s > _CLEAR_S
    settled = done & (targets.to_transition_s > _LEFT_S)
    left = np.stack([settled[:, objects == first].all(axis=1) for first in objects], axis=1)
    return np.select([left, done, is_clear], [_LEFT, _AT_HAND, _AHEAD], _NEARLY)

"""For wrist cameras alone: the hand's patches stay, and all others come from another moment.

This is CutMix on encoded patches. It costs no encoding, so every example can have a new background.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.training.data.changes import GRID, Mask
from stageguard_ros.training.data.counterfactuals import DONE, UNDONE, UNKNOWN
from stageguard_ros.training.data.demonstrations import Demonstration, fixed_cameras
from stageguard_ros.training.data.targets import Targets

_CHANCE = 0.4
_LIFTED_S, _REACHING_S = 0.6, 2.5  # Nearer a grasp, the background tells the state.
_USUAL = 0.25  # The hand is where at least this share of the demonstrations hold their object.
_MARGIN_CELLS = 2  # For crops.

Patches = NDArray[np.float16]
Effects = NDArray[np.uint8]


class Backgrounds:
    def __init__(self, demonstrations: Sequence[Demonstration], targets: Sequence[Targets]) -> None:
        side = math.isqrt(demonstrations[0].patches.shape[-2])
        # A run without labels shows no hand, so it has no say.
        votes = np.sum([each.held for each in demonstrations], axis=0)
        voters = sum(each.held.any() for each in demonstrations)
        hands = (votes > 0) & (votes >= _USUAL * voters) & ~fixed_cameras(demonstrations).any()
        self._is_background = np.stack([_clear_of(hand, side) for hand in hands])
        self._any = [views for each in demonstrations for views in each.patches]
        self._carries: dict[str, list[Patches]] = defaultdict(list)
        for each, its in zip(demonstrations, targets, strict=True):
            for row, pick in np.argwhere(its.in_hand).tolist():
                # The plain view alone, since the others may have another background already.
                self._carries[each.truth.task.leaves[pick].instruction] += [each.patches[row, :1]]

    def vary(
        self,
        patches: Patches,
        effects: Effects,
        moment: tuple[Demonstration, Targets, int],
        rng: np.random.Generator,
    ) -> Effects:
        """May change `patches`, which are [slot, camera, patch, feature] and end on `moment`.

        Returns the `effects` on each stage's label, with its own added.
        """
        if not self._is_background.any() or rng.random() >= _CHANCE:
            return effects
        demonstration, targets, row = moment
        task, gaps_s = demonstration.truth.task, targets.to_transition_s[row]
        is_held = (effects == DONE) | (targets.in_hand[row] & (gaps_s > _LIFTED_S))
        is_held, pick = is_held & (effects != UNDONE), targets.position[row]
        donors: Sequence[Patches] = ()
        if is_held.any():
            pick, donors = int(is_held.argmax()), self._any
        elif len(patches) == 1 and pick in picks(task) and gaps_s[pick] > _REACHING_S:
            # An empty hand at the goal, as after a drop. A whole window of that looks like a place.
            donors = self._carries[task.leaves[pick].instruction]
        if not donors:
            return effects
        for slot in patches:
            views = donors[rng.integers(len(donors))]
            slot[self._is_background] = views[rng.integers(len(views))][self._is_background]
        varied = np.where(np.array(handled_since(task)) == pick, UNDONE, UNKNOWN).astype(np.uint8)
        varied[pick] = DONE if is_held[pick] else UNDONE
        return varied


def _clear_of(hand: Mask, side: int) -> Mask:
    """One camera's patches. There are none if it shows no held object."""
    cells = ndimage.binary_dilation(hand, iterations=_MARGIN_CELLS).nonzero()
    is_clear = np.full((side, side), hand.any())
    is_clear[tuple(each * side // GRID for each in cells)] = False
    return is_clear.ravel()

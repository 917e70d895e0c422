"""For wrist cameras alone: the object's patches stay, and all others come from another moment.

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
from stageguard_ros.training.data.counterfactuals import DONE, KEPT, UNDONE, UNKNOWN
from stageguard_ros.training.data.demonstrations import Demonstration, fixed_cameras
from stageguard_ros.training.data.held_objects import in_hand_effects
from stageguard_ros.training.data.targets import JUST_DONE_S, Targets

_CHANCE = 0.4
_LIFTED_S, _REACHING_S = 0.6, 2.5  # Nearer a grasp, the background tells the state.
_USUAL = 0.25  # The hand is where at least this share of the demonstrations hold their object.
_MARGIN_CELLS = 2  # For crops.
_MIDDLE = slice(GRID // 3, -(GRID // 3))

Patches = NDArray[np.float16]
Effects = NDArray[np.uint8]


class Backgrounds:
    def __init__(self, demonstrations: Sequence[Demonstration], targets: Sequence[Targets]) -> None:
        side = math.isqrt(demonstrations[0].patches.shape[-2])
        # A run without labels shows no hand, so it has no say.
        votes = np.sum([each.held for each in demonstrations], axis=0)
        voters = sum(each.held.any() for each in demonstrations)
        hands = (votes > 0) & (votes >= _USUAL * voters) & ~fixed_cameras(demonstrations).any()
        self._off_hand = np.stack([_clear_of(hand, side) for hand in hands])
        self._off_goal = np.stack([_clear_of(_drift(hand), side) for hand in hands])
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
        if not self._off_hand.any() or rng.random() >= _CHANCE:
            return effects
        demonstration, targets, row = moment
        task, gaps_s = demonstration.truth.task, targets.to_transition_s[row]
        firsts, ahead = np.array(handled_since(task)), targets.cursors[row].index
        is_held = (effects == DONE) | (targets.in_hand[row] & (gaps_s > _LIFTED_S))
        is_held &= effects != UNDONE
        is_let_go = (firsts < np.arange(len(firsts))) & (targets.done[row] > 0)
        is_let_go &= (gaps_s < JUST_DONE_S) & (effects == KEPT)
        if is_held.any():
            _paste(patches, self._off_hand, self._any, rng)
            return in_hand_effects(firsts, int(is_held.argmax()), True)
        if is_let_go.any():
            _paste(patches[-1:], self._off_goal, self._any, rng)
            return np.where(firsts == firsts[is_let_go.argmax()], effects, UNKNOWN).astype(np.uint8)
        # An empty hand at the goal, as after a drop. A whole window of that looks like a place.
        is_empty = len(patches) == 1 and ahead in picks(task) and gaps_s[ahead] > _REACHING_S
        if is_empty and (carries := self._carries[task.leaves[ahead].instruction]):
            _paste(patches, self._off_hand, carries, rng)
            return in_hand_effects(firsts, ahead, False)
        return effects


def _paste(
    slots: Patches, where: Mask, donors: Sequence[Patches], rng: np.random.Generator
) -> None:
    for slot in slots:
        views = donors[int(rng.integers(len(donors)))]
        slot[where] = views[rng.integers(len(views))][where]


def _drift(hand: Mask) -> Mask:
    """As the camera backs away, what was let go moves from the hand to the middle of the image."""
    cells = hand.copy()
    if hand.any():
        cells[_MIDDLE, _MIDDLE] = True
        cells[ndimage.find_objects(cells.astype(int))[0]] = True
    return cells


def _clear_of(hand: Mask, side: int) -> Mask:
    """One camera's patches. There are none if it shows no held object."""
    cells = ndimage.binary_dilation(hand, iterations=_MARGIN_CELLS).nonzero()
    is_clear = np.full((side, side), hand.any())
    is_clear[tuple(each * side // GRID for each in cells)] = False
    return is_clear.ravel()

"""Counterfactuals for a lone wrist camera, which sees a held object stay while all else moves.

The object is put before other backgrounds, or taken out of the hand. Without that, a student
goes by the layout of the table, which is far larger in the image.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from stageguard_ros.core.plan.handling import handled_since
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import Pixels
from stageguard_ros.training.data.changes import GRID, in_cells
from stageguard_ros.training.data.counterfactuals import DONE, KEPT, UNDONE, UNKNOWN

_SIDE = 64
_EDGE_LEVELS, _EDGE_SHARE = 3.0, 0.2
_SMALLEST_PART = 0.4  # Of the largest.
_FEWEST_FRAMES = 5
_LIFTED_S, _LOWERING_S = 1.0, 1.5  # Nearer a grasp or a release, the background tells the state.
_REACHING_S, _LEFT_S = 1.5, 0.4
_JUST_PLACED_S = 2.0  # These few frames are the only close look at the end state, so all are kept.
_FAR_SHARE = 0.35  # Of a pick, during which the hand is still far from its object.
# For a moment with the object in hand, and then for one without.
_BACKGROUND_CHANCE, _EMPTY_CHANCE, _HANDED_CHANCE = 0.55, 0.1, 0.4


class HeldObjectSplicer:
    """Only a robot's `sole` camera can show an object in a hand that was empty."""

    def __init__(
        self, video: Pixels, truth: Truth, times_s: NDArray[np.float64], sole: bool
    ) -> None:
        self._video = video
        self._sole = sole
        self._objects = np.array(handled_since(truth.task))
        self._carried: dict[int, tuple[int, Image.Image]] = {}
        self.held = np.zeros((GRID, GRID), bool)
        self._is_free, self._is_spare, is_far = np.ones((3, len(times_s)), bool)
        for pick, first, last in _carries(truth, times_s):
            start_s, end_s = times_s[[first, last]]
            attempt = truth.attempt(truth.task.leaves[pick].name, times_s[max(first - 1, 0)])
            near_s = start_s - (1 - _FAR_SHARE) * (start_s - attempt.start_s if attempt else 0)
            is_over = times_s > end_s + _LEFT_S
            self._is_free &= (times_s < start_s - _REACHING_S) | is_over
            self._is_spare &= (times_s < end_s) | (times_s > end_s + _JUST_PLACED_S)
            is_far &= (times_s < near_s) | is_over
            if outline := _outline(video[first : last + 1]):
                self.held |= in_cells(np.asarray(outline)) > 127
                aloft = (times_s > start_s + _LIFTED_S) & (times_s < end_s - _LOWERING_S)
                self._carried |= dict.fromkeys(np.flatnonzero(aloft).tolist(), (pick, outline))
        self._backgrounds = np.flatnonzero(is_far & self._is_free)

    def splice(self, moment: int, rng: np.random.Generator) -> tuple[Pixels, NDArray[np.uint8]]:
        """The frame, perhaps changed, and what that does to each stage's label."""
        frame, kept = self._video[moment], np.full(len(self._objects), KEPT, np.uint8)
        chance, can_splice = rng.random(), self._carried and len(self._backgrounds)
        if can_splice and self._is_free[moment]:
            if self._sole and self._is_spare[moment] and chance < _HANDED_CHANCE:
                return self._composite(rng.choice([*self._carried]), True, rng)
            return _turned(frame, rng), kept
        if can_splice and moment in self._carried and chance < _BACKGROUND_CHANCE + _EMPTY_CHANCE:
            return self._composite(moment, chance < _BACKGROUND_CHANCE, rng)
        return frame, kept

    def _composite(
        self, moment: int, is_held: bool, rng: np.random.Generator
    ) -> tuple[Pixels, NDArray[np.uint8]]:
        pick, outline = self._carried[moment]
        background = _turned(self._video[rng.choice(self._backgrounds)], rng)
        images = [Image.fromarray(self._video[moment]), Image.fromarray(background)]
        if rng.random() < 0.5:
            images[1] = ImageOps.mirror(images[1])
        effects = in_hand_effects(self._objects, pick, is_held)
        inside, outside = images if is_held else images[::-1]
        return np.asarray(Image.composite(inside, outside, outline)), effects


def in_hand_effects(firsts: NDArray[np.intp], pick: int, is_held: bool) -> NDArray[np.uint8]:
    """Before another background, only the stages of the pick's own object can be labelled."""
    effects = np.where(firsts == pick, UNDONE, UNKNOWN).astype(np.uint8)
    effects[pick] = DONE if is_held else UNDONE
    return effects


def _carries(truth: Truth, times_s: NDArray[np.float64]) -> Iterator[tuple[int, int, int]]:
    """The pick, and the first and last moments at which its object is in hand."""
    names = [stage.name for stage in truth.task.leaves]
    for place, pick in enumerate(handled_since(truth.task)):
        held = [truth.is_done(names[pick], t) > truth.is_done(names[place], t) for t in times_s]
        for start, end in np.flatnonzero(np.diff([False, *held, False])).reshape(-1, 2).tolist():
            yield pick, start, end - 1


def _turned(image: Pixels, rng: np.random.Generator) -> Pixels:
    """As if the wrist had rolled. A mirror would turn "left of" into "right of"."""
    return np.ascontiguousarray(np.rot90(image, int(rng.integers(4))))


def _outline(carry: Pixels) -> Image.Image | None:
    """Edges that stay put while the view moves, and whatever they close off that stays too."""
    small = np.array(
        [Image.fromarray(each).resize((_SIDE, _SIDE), Image.Resampling.BOX) for each in carry],
        np.float32,
    )
    steps = np.abs(np.diff(small, axis=0)).mean(axis=(1, 2, 3))
    if len(steps) < _FEWEST_FRAMES:
        return None
    small = small[1:][steps >= 0.5 * np.median(steps)]
    low, high = np.percentile(np.gradient(small, axis=(1, 2)), [30, 70], axis=1)
    edges = np.maximum(low, -high).max(axis=(0, 3))
    strong = edges > max(_EDGE_LEVELS, _EDGE_SHARE * edges.max())
    parts, count = ndimage.label(ndimage.binary_dilation(strong, iterations=2))
    if not count:
        return None
    sizes = ndimage.sum_labels(edges.clip(0), parts, numbers := np.arange(1, count + 1))
    outline = np.isin(parts, numbers[sizes > _SMALLEST_PART * sizes.max()])
    areas, count = ndimage.label(~outline)
    if not count:
        return None
    deviation = np.abs(small - np.median(small, axis=0)).mean(axis=(0, 3))
    unrest = ndimage.mean(deviation, areas, numbers := np.arange(1, count + 1))
    outline |= np.isin(areas, numbers[unrest < 0.5 * unrest.max()])
    # A rim of the old background would give every composite away.
    outline = ndimage.binary_erosion(outline, iterations=2, border_value=1)
    mask = Image.fromarray(outline.astype(np.uint8) * 255)
    return mask.resize(carry.shape[1:3], Image.Resampling.BILINEAR)

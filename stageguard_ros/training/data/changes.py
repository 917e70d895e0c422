"""Finds what a stage leaves changed in a fixed camera's image, from one demonstration.

That is where its object was, or now is. The arm changes more, but it keeps moving.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.training.data.targets import time_to_transition_s

Mask = NDArray[np.bool_]
Moments = NDArray[np.intp]

GRID = 32  # Images are compared in this many cells a side. Differences are in grey levels.
NEIGHBOURS = np.ones((3, 3), bool)

_FIXED_LEVELS = 2.5
_BEFORE_S, _AFTER_S = 1.0, 0.2  # Nearer its label, a stage is neither undone nor done.
_COMPARED = 24
_RARE_PERCENT = 15  # The arm may hide the change in this share of frames, before and after alike.
_FAINTEST, _EDGE_LEVELS, _EDGE_SHARE = 3.0, 2.0, 0.25
_UNREST_COST = 4.0
_NUDGE = 0.17  # The share of a change that must remain if either image is shifted by a pixel.
_SMALLEST_PART = 0.4  # Of the largest.


@dataclass(frozen=True)
class Change:
    """`cells` is the change itself, and `levels` how much it differs `before` and `after`.

    A basket that was only nudged shows nothing of what went into it.
    """

    cells: Mask
    levels: float
    before: Moments
    after: Moments
    is_nudge: bool

    @property
    def surroundings(self) -> Mask:
        return np.asarray(ndimage.binary_dilation(self.cells, NEIGHBOURS))


def in_cells(image: Pixels | Floats) -> Floats:
    return np.asarray(Image.fromarray(image).resize((GRID, GRID), Image.Resampling.BOX), np.float32)


def is_fixed(video: Floats) -> bool:
    """Whether most of a camera's image stays as it is. `video` is [moment, row, column, colour]."""
    deviation = np.abs(video - np.median(video, axis=0)).mean(axis=-1)
    return bool(np.median(deviation, axis=(1, 2)).mean() < _FIXED_LEVELS)


def stage_states(truth: Truth, stage: str, times_s: NDArray[np.float64]) -> tuple[Mask, Mask]:
    """The moments at which it is done, and those well before it was."""
    done = np.array([truth.is_done(stage, time_s) for time_s in times_s])
    return done, ~done & (time_to_transition_s(truth, stage, times_s) > _BEFORE_S)


def find_changes(
    images: Pixels, video: Floats, truth: Truth, stage: str, times_s: NDArray[np.float64]
) -> list[Change]:
    """Cells that look one way before and another after, each at rest while the robot moves.

    `video` is the `images` in cells.
    """
    done, undone = stage_states(truth, stage, times_s)
    before = np.flatnonzero(undone)
    after = np.flatnonzero(done & (time_to_transition_s(truth, stage, times_s) > _AFTER_S))
    steps = np.abs(np.diff(video, axis=0)).mean(axis=(1, 2, 3))
    moving = np.concatenate([[True], steps > 0.3 * np.median(steps)])
    if min(moving[before].sum(), moving[after].sum()) < 3:
        return []
    # The arm leaves the way it came, so the last moments before are all compared.
    earlier, later = video[np.union1d(_some(before), before[-10:])], video[_some(after)]
    gaps = _difference(later[:, None], earlier)
    unlike = np.minimum(*(np.percentile(gaps.min(axis), _RARE_PERCENT, axis=0) for axis in (0, 1)))
    spread = np.median(_difference(later, np.median(later, axis=0)), axis=0)
    unrest = np.maximum(*(_least_unrest(video, its[moving[its]]) for its in (before, after)))
    score = unlike - spread - _UNREST_COST * unrest
    if score.max() < _FAINTEST:
        return []
    parts, count = ndimage.label(score > max(_EDGE_LEVELS, _EDGE_SHARE * score.max()), NEIGHBOURS)
    numbers = np.arange(1, count + 1)
    remaining, whole = (
        ndimage.sum_labels(each, parts, numbers) for each in _beyond_a_nudge(images, before, after)
    )
    is_nudge = remaining <= _NUDGE * whole
    sizes = ndimage.sum_labels(score, parts, numbers) * ~is_nudge
    return [
        Change(cells, float(score[cells].mean()), before, after, nudge)
        for nudge, chosen in ((False, sizes > _SMALLEST_PART * sizes.max()), (True, is_nudge))
        if (cells := np.isin(parts, numbers[chosen])).any()
    ]


def _beyond_a_nudge(images: Pixels, before: Moments, after: Moments) -> tuple[Floats, Floats]:
    """For each cell, the difference that no slight shift explains, and the whole difference."""
    one, other = (np.median(images[_some(each)[::3]], axis=0) for each in (before, after))

    def excess(image: Floats, base: Floats) -> Floats:
        low, high = (f(base, (3, 3, 1)) for f in (ndimage.minimum_filter, ndimage.maximum_filter))
        return np.asarray(np.abs(image - image.clip(low, high)))

    remaining, whole = (excess(one, other) + excess(other, one)) / 2, np.abs(one - other)
    return in_cells(remaining.mean(axis=-1)), in_cells(whole.mean(axis=-1))


def _some(moments: Moments) -> Moments:
    places = np.linspace(0, len(moments) - 1, _COMPARED).round().astype(int)
    return np.asarray(moments[np.unique(places)])


def _difference(one: Floats, other: Floats) -> Floats:
    """Over each cell and its neighbours, so that two colours do not match by chance."""
    levels = np.einsum("...c->...", np.abs(one - other)) / 3
    return np.asarray(ndimage.uniform_filter(levels, (*[1] * (levels.ndim - 2), 3, 3)))


def _least_unrest(video: Floats, moments: Moments) -> Floats:
    """For each cell, how much it changes over its calmest three moments in a row."""
    starts = _some(np.arange(len(moments) - 2))
    first, *following = (video[moments[starts + step]] for step in range(3))
    return np.asarray(np.maximum(*(_difference(first, each) for each in following)).min(axis=0))

"""Failures made from a success, by splicing its own frames.

What a stage changed is put back as it was, which undoes that stage and no other. Or it is brought
forward, which must not complete another. So each verdict comes to rest on its own object.
An object that is brought forward whole, from its origin to its goal, is already done.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import Pixels
from stageguard_ros.training.data.changes import (
    GRID,
    NEIGHBOURS,
    Change,
    Mask,
    find_changes,
    in_cells,
    is_fixed,
    stage_states,
)
from stageguard_ros.training.data.pasting import Clutter, aside

# What splicing does to a stage's label. Of several, the largest counts.
KEPT, DONE, UNKNOWN, UNDONE = range(4)

_UNDO_CHANCE, _FORWARD_CHANCE = 0.45, 0.2  # For each object, in each augmented view.
_ASIDE_CHANCE = 0.35  # That a picked object is put back somewhere else.
_CLUTTER_CHANCE = 0.5
_SEAM_LEVELS, _SEAM_SHARE = 6.0, 0.6
_OVERLAP = 0.3


@dataclass(frozen=True)
class _Stage:
    index: int
    change: Change
    done: Mask
    undone: Mask


class Splicer:
    """For one camera of one demonstration. A moving camera's frames are left as they are."""

    def __init__(self, video: Pixels, truth: Truth, times_s: NDArray[np.float64]) -> None:
        self._video = video
        self._cells = np.stack([in_cells(image) for image in video])
        self._objects = np.array(handled_since(truth.task))
        self._picks = picks(truth.task)
        self.is_fixed = is_fixed(self._cells)
        found = [
            _Stage(index, change, *stage_states(truth, stage.name, times_s))
            for index, stage in enumerate(truth.task.leaves if self.is_fixed else ())
            for change in find_changes(video, self._cells, truth, stage.name, times_s)
        ]
        self._stages = [each for each in found if not each.change.is_nudge]
        changed = np.any([np.zeros((GRID, GRID)), *(s.change.cells for s in self._stages)], axis=0)
        self._clutter = Clutter(video[0], changed)
        self._nudges = [each for each in found if not (each.change.surroundings & changed).any()]

    def summary(self) -> tuple[Mask, Pixels]:
        """For each stage: the cells that it changed, and the usual image before and after."""
        cells = np.zeros((len(self._objects), GRID, GRID), bool)
        images = np.zeros((len(self._objects), 2, GRID, GRID, 3), np.uint8)
        for stage in self._stages:
            change = stage.change
            cells[stage.index] = change.cells
            images[stage.index] = [
                np.median(self._cells[m], axis=0) for m in (change.before, change.after)
            ]
        return cells, images

    def splice(self, moment: int, rng: np.random.Generator) -> tuple[Pixels, NDArray[np.uint8]]:
        """The frame, perhaps changed, and what that does to each stage's label."""
        image, effects = Image.fromarray(self._video[moment]), np.zeros_like(self._objects)
        for nudge in self._nudges:  # It comes and goes at random, since it proves nothing.
            if rng.random() < 0.5 and (source := self._source(nudge, moment, rng)) is not None:
                image.paste(Image.fromarray(self._video[source]), mask=_soft(nudge.change, image))
        if self._stages and rng.random() < _CLUTTER_CHANCE:
            self._clutter.add_to(image, rng)
        for first in rng.permutation(np.unique(self._objects)):
            effects = np.maximum(effects, self._splice_object(image, first, moment, rng))
        return np.asarray(image), effects.astype(np.uint8)

    def _splice_object(
        self, image: Image.Image, first: int, moment: int, rng: np.random.Generator
    ) -> NDArray[np.intp]:
        own, effects, forward = self._objects == first, np.zeros_like(self._objects), []
        changes = [stage for stage in self._stages if own[stage.index]]
        for stage in self._choose(changes, moment, rng):
            if (source := self._source(stage, moment, rng)) is None:
                continue
            soft, offset = _soft(stage.change, image), (0, 0)
            is_gone = stage.index in self._picks and stage.done[moment]
            if is_gone and rng.random() < _ASIDE_CHANCE:
                soft, offset = aside(self._video[source], self._video[moment], soft, rng)
            image.paste(Image.fromarray(self._video[source]), offset, soft)
            effects = np.maximum(effects, self._effects(stage, own, moment, source))
            forward += [] if stage.done[moment] else [stage.index]
        if len(forward) == own.sum() == 2:
            effects[max(forward)] = DONE
        return effects

    def _choose(self, own: Sequence[_Stage], moment: int, rng: np.random.Generator) -> list[_Stage]:
        if not (done := [stage for stage in own if stage.done[moment]]):
            return [s for s in own if s.undone[moment]] if rng.random() < _FORWARD_CHANCE else []
        if rng.random() >= _UNDO_CHANCE:
            return []
        # Back where it was and gone from its goal, or only one of the two.
        return done if rng.random() < 0.5 else [done[rng.integers(len(done))]]

    def _source(self, stage: _Stage, moment: int, rng: np.random.Generator) -> int | None:
        """A frame of the other state that leaves no seam, unless the arm hides the change."""
        change = stage.change
        moments = change.before if stage.done[moment] else change.after
        seam = ndimage.binary_dilation(change.surroundings, NEIGHBOURS) & ~change.surroundings
        if not seam.any():
            return None
        outside, inside = (
            np.abs(self._cells[:, cells][moments] - self._cells[moment, cells]).mean(axis=(1, 2))
            for cells in (seam, change.cells)
        )
        best = np.argmin(outside + rng.random(len(moments)))
        fits = outside[best] < max(_SEAM_LEVELS, _SEAM_SHARE * inside[best])
        return int(moments[best]) if fits and inside[best] > change.levels else None

    def _effects(self, stage: _Stage, own: Mask, moment: int, source: int) -> NDArray[np.intp]:
        effects = np.where(own, UNDONE if stage.done[moment] else UNKNOWN, KEPT)
        if not stage.done[moment] and own.sum() > 1:
            effects[own.argmax()] = KEPT  # An object that has vanished is not in the gripper.
        for other in (each for each in self._stages if not own[each.index]):
            covered = (other.change.cells & stage.change.surroundings).sum()
            if other.done[moment] != other.done[source] and (
                covered > _OVERLAP * other.change.cells.sum()
            ):
                effects[other.index] = UNKNOWN
        return effects


def _soft(change: Change, image: Image.Image) -> Image.Image:
    mask = Image.fromarray(change.surroundings.astype(np.uint8) * 255)
    return mask.resize(image.size, Image.Resampling.BILINEAR)


def relabel(
    done: np.ndarray, weight: np.ndarray, effects: NDArray[np.uint8]
) -> tuple[np.ndarray, np.ndarray]:
    """A stage that was made done ahead of its turn counts in full, as no real frame shows that."""
    weight = np.where(effects == DONE, np.ceil(weight), weight * (effects != UNKNOWN))
    return np.maximum(done, effects == DONE) * (effects != UNDONE), weight

"""Puts things elsewhere on the work surface, in a fixed camera's image."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.training.data.changes import GRID, NEIGHBOURS, Mask, in_cells

_SPREAD = 0.12  # Of the image's side.
_OBJECT_LEVELS, _SURFACE_LEVELS = 8, 20
_CLUTTER_CELLS = 2  # A radius.


class Clutter:
    """Copies things that no stage has `changed`, so that not just any stray object undoes one."""

    def __init__(self, frame: Pixels, changed: Mask) -> None:
        self._frame = Image.fromarray(frame)
        self._is_clear = ~ndimage.binary_dilation(changed, NEIGHBOURS, _CLUTTER_CELLS)
        self._weights = (_on_the_surface(in_cells(frame), changed) * self._is_clear).ravel()

    def add_to(self, image: Image.Image, rng: np.random.Generator) -> None:
        cell, weights = image.width / GRID, self._weights.astype(float)
        if not weights.any():
            return
        start = np.array(divmod(rng.choice(weights.size, p=weights / weights.sum()), GRID))
        step = rng.normal(0, _SPREAD * GRID, 2).round().astype(int)
        if self._is_clear[tuple((start + step).clip(0, GRID - 1))]:
            outline, (top, left) = Image.new("L", image.size), (start - _CLUTTER_CELLS) * cell
            side = (2 * _CLUTTER_CELLS + 1) * cell
            ImageDraw.Draw(outline).ellipse((left, top, left + side, top + side), 255)
            down, right = (step * cell).astype(int).tolist()
            image.paste(self._frame, (right, down), outline)


def _on_the_surface(cells: Floats, changed: Mask) -> Floats:
    """How much each cell stands out, where it lies on the same surface as the changes."""
    if not changed.any():
        return np.zeros(changed.shape, np.float32)
    around = ndimage.median_filter(cells, (9, 9, 1))
    is_surface = np.abs(around - np.median(around[changed], axis=0)).mean(axis=-1) < _SURFACE_LEVELS
    contrast = np.abs(cells - around).mean(axis=-1)
    inside = ndimage.binary_erosion(is_surface, NEIGHBOURS, _CLUTTER_CELLS, border_value=1)
    return np.asarray(contrast.clip(max=_SURFACE_LEVELS) * (contrast > _OBJECT_LEVELS) * inside)


def aside(
    source: Pixels, target: Pixels, region: Image.Image, rng: np.random.Generator
) -> tuple[Image.Image, tuple[int, int]]:
    """The object's outline, and how far to move it to where there is the same surface."""
    differs = np.abs(source.astype(float) - target).mean(axis=-1) > _OBJECT_LEVELS
    outline = ndimage.binary_closing(differs & (np.asarray(region) > 127), NEIGHBOURS)
    places = np.argwhere(outline)
    for offset in rng.normal(0, _SPREAD * len(source), (8, 2)).astype(int):
        moved = places + offset
        if len(places) and moved.min() >= 0 and moved.max() < len(source):
            here, there = (target[tuple(each.T)].astype(float) for each in (places, moved))
            if np.abs(here - there).mean() < _SURFACE_LEVELS:
                return Image.fromarray(outline), (int(offset[1]), int(offset[0]))
    return region, (0, 0)

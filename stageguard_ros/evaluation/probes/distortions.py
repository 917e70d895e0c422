"""What may happen to a camera between the demonstrations and the job."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageFilter

from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import shrink

_GAINS = np.array([0.8, 0.75, 0.68])
_BLUR_SHARE = 0.008  # The radius, over the image's side.
_SHIFT_SHARE = 0.04


def relight(image: Pixels) -> Pixels:
    """A quarter dimmer, and warmer."""
    return np.asarray((image * _GAINS).round().astype(np.uint8))


def blur(image: Pixels) -> Pixels:
    radius = _BLUR_SHARE * len(image)
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(radius)))


def shift(image: Pixels) -> Pixels:
    """What would come into view is not known, so the rest is stretched to fill the frame."""
    return shrink(image, len(image), (_SHIFT_SHARE, _SHIFT_SHARE, 1.0, 1.0))


def cover(shape: tuple[int, ...], cover_seed: int, frame_seed: int) -> Pixels:
    """Something close to the lens: a blur of one colour, with sensor noise."""
    colour = np.random.default_rng(cover_seed).uniform(30, 220, 3)
    rng = np.random.default_rng([cover_seed, frame_seed])
    blotches = (colour + rng.normal(0, 20, (3, 4, 1))).clip(0, 255).astype(np.uint8)
    blurred = Image.fromarray(blotches).resize((shape[1], shape[0]), Image.Resampling.BICUBIC)
    return np.asarray((np.asarray(blurred) + rng.normal(0, 3, shape)).clip(0, 255).astype(np.uint8))

"""What may happen to a camera between the demonstrations and the job."""

import numpy as np
from PIL import Image, ImageFilter

from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import shrink


def relight(gains: tuple[float, float, float], image: Pixels) -> Pixels:
    return np.asarray((image * np.array(gains)).round().astype(np.uint8))


def blur(share: float, image: Pixels) -> Pixels:
    """`share` is the radius over the image's side."""
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(share * len(image))))


def shift(share: float, image: Pixels) -> Pixels:
    """What would come into view is not known, so the rest is stretched to fill the frame."""
    return shrink(image, len(image), (share, share, 1.0, 1.0))


def cover(shape: tuple[int, ...], cover_seed: int, frame_seed: int) -> Pixels:
    """Something close to the lens: a blur of one colour, with sensor noise."""
    colour = np.random.default_rng(cover_seed).uniform(30, 220, 3)
    rng = np.random.default_rng([cover_seed, frame_seed])
    blotches = (colour + rng.normal(0, 20, (3, 4, 1))).clip(0, 255).astype(np.uint8)
    blurred = Image.fromarray(blotches).resize((shape[1], shape[0]), Image.Resampling.BICUBIC)
    return np.asarray((np.asarray(blurred) + rng.normal(0, 3, shape)).clip(0, 255).astype(np.uint8))

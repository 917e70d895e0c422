"""The one image preprocessing, shared by training and running."""

import numpy as np
from PIL import Image

from stageguard_ros.core.samples import Frame, Pixels

# Stored in each bundle. A change to `shrink` that a student could notice needs a new name here.
METHOD = "stretch-bilinear"
_REDUCING_GAP = 1.25  # Whole blocks of pixels are averaged first, down to this many times the side.

Box = tuple[float, float, float, float]


def prepare(frame: Frame, side: int) -> Pixels:
    return frame.load_small(side) if frame.load_small else shrink(frame.load(), side)


def fit(image: Pixels, side: int) -> Pixels:
    """For decoders, to which a `side` of 0 means the whole image."""
    return shrink(image, side) if side else image


def shrink(image: Pixels, side: int, crop: Box = (0.0, 0.0, 1.0, 1.0)) -> Pixels:
    """Stretch the image, or its `crop` (left, top, right, bottom as shares), to a square."""
    height, width = image.shape[:2]
    box = (crop[0] * width, crop[1] * height, crop[2] * width, crop[3] * height)
    small = Image.fromarray(image).resize(
        (side, side), Image.Resampling.BILINEAR, box=box, reducing_gap=_REDUCING_GAP
    )
    return np.asarray(small)

"""Random changes to a training image, of the kinds that must not change the verdict."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import shrink

_MOST_CROPPED = 0.12  # More would often cut off the object while its label stays.
_JITTER = 0.3
_TINT = 0.1  # Small, since an object may be known by its colour.
_BLUR_CHANCE = 0.5
_BLUR_SHARE = 0.012  # The largest radius, over the side of the image.


def augment(image: Pixels, side: int, rng: np.random.Generator) -> Pixels:
    """Cropped, lit otherwise and perhaps blurred. Slight crops are the most common."""
    width, height = 1 - rng.triangular(0, 0, _MOST_CROPPED, 2)
    left, top = rng.uniform(0, [1 - width, 1 - height])
    small = shrink(image, side, (left, top, left + width, top + height))
    gains = rng.uniform(1 - _JITTER, 1 + _JITTER) * rng.uniform(1 - _TINT, 1 + _TINT, 3)
    augmented = Image.fromarray((small * gains).round().clip(0, 255).astype(np.uint8))
    for quality in (ImageEnhance.Contrast, ImageEnhance.Color):
        augmented = quality(augmented).enhance(1 + rng.uniform(-_JITTER, _JITTER))
    if rng.random() < _BLUR_CHANCE:
        augmented = augmented.filter(ImageFilter.GaussianBlur(rng.uniform(0, _BLUR_SHARE * side)))
    return np.asarray(augmented)

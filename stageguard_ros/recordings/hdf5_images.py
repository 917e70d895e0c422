"""Tells the cameras among an HDF5 file's arrays, and turns their elements into RGB."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stageguard_ros.core.samples import Pixels
from stageguard_ros.recordings.bags.storage import Warn
from stageguard_ros.sensors.compressed_images import decode_compressed
from stageguard_ros.sensors.raw_images import check_size

JPEG = "jpeg"

_SIGNATURES = {b"\xff\xd8\xff": JPEG, b"\x89PNG": "png"}
_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 16  # Anything smaller is a stack of poses or matrices.
_NO_PICTURE = re.compile(
    r"depth|disparity|distance|seg(?![a-z])|segment|mask|normals|flow(?!er)|(?<![a-z])point|pcd|xyz",
    re.IGNORECASE,
)


def image_type(name: str, array: Any) -> str:
    """A codec's name or the pixels' type, or nothing if the array is no camera's."""
    is_bytes = array.dtype == np.uint8
    if array.ndim == 4 and array.shape[-1] == 3 and is_bytes:
        return str(array.dtype)
    if _NO_PICTURE.search(name) or not array.size:
        return ""
    if (array.ndim == 2 and is_bytes) or (array.ndim == 1 and array.dtype.kind in "OSV"):
        first = _bytes(array[0])
        return next((codec for start, codec in _SIGNATURES.items() if first.startswith(start)), "")
    if array.ndim not in (3, 4):
        return ""
    *sides, channels = _channels_last(np.broadcast_to(0, array.shape[1:])).shape
    # One channel of floats is a depth map.
    is_picture = (
        channels in _CHANNELS if is_bytes else array.dtype.kind == "f" and channels in (3, 4)
    )
    return str(array.dtype) if is_picture and min(sides) >= _SMALLEST_SIDE else ""


def converter(name: str, array: Any, warn: Warn) -> Callable[[Any], Pixels]:
    if array.ndim <= 2:
        # A decoder stops at the image's end, so ALOHA's padding needs no `compress_len`.
        return lambda element: decode_compressed(_bytes(element))
    height, width, _ = _channels_last(np.broadcast_to(0, array.shape[1:])).shape
    check_size(width, height)
    if array.dtype == np.uint8:
        return _rgb
    # The first frame alone may be black, as a simulator's often is.
    some = [_rgb(array[step]) for step in {0, len(array) // 2, len(array) - 1}]
    values = np.nan_to_num(some, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low >= 0:
        return partial(_from_floats, 0.0, 1.0 if high < 2 else 255.0)
    warn(
        f"the images of {name} were normalised, so their colours are a guess; record them as uint8"
    )
    return partial(_from_floats, low, max(high, 0.0))


def _bytes(element: Any) -> bytes:
    return element if isinstance(element, bytes) else np.asarray(element).tobytes()


def _channels_last(image: Any) -> Any:
    if image.ndim == 2:
        return image[..., None]
    is_first = image.shape[0] in _CHANNELS and image.shape[-1] not in _CHANNELS
    return np.moveaxis(image, 0, -1) if is_first else image


def _rgb(image: Any) -> Any:
    image = _channels_last(image)
    return image.repeat(3, -1) if image.shape[-1] == 1 else image[..., :3]


def _from_floats(black: float, white: float, image: Any) -> Pixels:
    shares = (np.nan_to_num(_rgb(image).astype(np.float32)).clip(black, white) - black) / (
        white - black
    )
    return np.asarray(np.rint(255 * shares), np.uint8)

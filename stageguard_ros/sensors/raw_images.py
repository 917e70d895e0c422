"""`sensor_msgs/Image` to RGB."""

import re
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.limits import MAX_IMAGE_PIXELS
from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import fit
from stageguard_ros.sensors.video_messages import label_of

DEPTH_ERROR = "this is a depth image; choose the camera's colour topic"

_CHANNELS = {
    "rgb": (3, [0, 1, 2]),
    "bgr": (3, [2, 1, 0]),
    "rgba": (4, [0, 1, 2]),
    "bgra": (4, [2, 1, 0]),
    "mono": (1, [0, 0, 0]),
}
# OpenCV's type names carry no channel order. cv_bridge's users mean OpenCV's own.
_OPENCV_NAMES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}
# Where Y, U and V first appear in each group of four bytes.
_PACKED_YUV = {"yuv422": (1, 0, 2), "uyvy": (1, 0, 2), "yuv422_yuy2": (0, 1, 3), "yuyv": (0, 1, 3)}
_PLANAR_YUV = {"nv12": (0, 1), "nv21": (1, 0)}
_DEPTH = ("16uc1", "32fc1", "64fc1")


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise StageGuardError(
            f"the image is {width}x{height}, and the limit is {MAX_IMAGE_PIXELS >> 20} megapixels; "
            "check the camera's resolution"
        )


def decode_raw(message: Any, side: int = 0) -> Pixels:
    """With a `side`, the image is shrunk to that square before its colours are converted."""
    encoding = label_of(message).strip().lower()
    encoding = _OPENCV_NAMES.get(encoding, encoding)
    check_size(message.width, message.height)
    if encoding in _DEPTH:
        raise StageGuardError(DEPTH_ERROR)
    if match := re.fullmatch(r"(rgba?|bgra?|mono)(8|16)", encoding):
        count, order = _CHANNELS[match[1]]
        pixels = _samples(message, count, int(match[2])).reshape(message.height, -1, count)
        pixels = fit(pixels[..., :3], side) if count > 1 else fit(pixels[..., 0], side)[..., None]
        return pixels if match[1] == "rgb" else np.take(pixels, order, axis=2)
    if match := re.fullmatch(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)", encoding):
        return fit(demosaic(_samples(message, 1, int(match[2])), match[1]), side)
    if encoding in _PACKED_YUV:
        _require_even(message, message.width)
        y, u, v = _PACKED_YUV[encoding]
        rows = _rows(message, 2 * message.width, message.height)
        return _yuv_to_rgb(rows[:, y::2], rows[:, u::4], rows[:, v::4], side)
    if encoding in _PLANAR_YUV:
        _require_even(message, message.width | message.height)
        rows = _rows(message, message.width, message.height * 3 // 2)
        blue, red = (rows[message.height :, first::2] for first in _PLANAR_YUV[encoding])
        return _yuv_to_rgb(rows[: message.height], blue, red, side)
    return fit(_through_cv_bridge(message), side)


def demosaic(mosaic: Pixels, pattern: str) -> Pixels:
    """One RGB pixel for each 2x2 cell. Halving costs nothing, as frames are shrunk further."""
    height, width = (side // 2 * 2 for side in mosaic.shape)
    check_size(width, height)
    cells = (divmod(pattern.index(colour), 2) for colour in "rgb")
    return np.stack([mosaic[row:height:2, column:width:2] for row, column in cells], axis=-1)


def _require_even(message: Any, size: int) -> None:
    if size % 2:
        raise StageGuardError(
            f"a {label_of(message)} image cannot be {message.width}x{message.height}; "
            "check the camera driver"
        )


def _rows(message: Any, row_bytes: int, rows: int) -> Pixels:
    data = np.frombuffer(message.data, np.uint8)
    # Some drivers leave `step` at 0 or count it in pixels. Tightly packed data needs none.
    step = row_bytes if len(data) == row_bytes * rows else message.step
    if step < row_bytes or len(data) < step * rows:
        raise StageGuardError(
            f"{len(data)} bytes with a step of {message.step} do not make a "
            f"{message.width}x{message.height} {label_of(message)} image; check the camera driver"
        )
    return data[: step * rows].reshape(rows, step)[:, :row_bytes]


def _samples(message: Any, channels: int, bits: int) -> Pixels:
    rows = _rows(message, message.width * channels * bits // 8, message.height)
    return rows if bits == 8 else rows[:, 0 if message.is_bigendian else 1 :: 2]


def _yuv_to_rgb(y: Pixels, u: Pixels, v: Pixels, side: int) -> Pixels:
    """BT.601 with studio swing, as in OpenCV and so in cv_bridge."""
    if side:
        y, u, v = (fit(np.ascontiguousarray(plane), side) for plane in (y, u, v))
    else:
        u, v = (plane.repeat(len(y) // len(plane), 0).repeat(2, 1) for plane in (u, v))
    luma = 1.164 * (y.astype(np.float32) - 16) + 0.5
    blue, red = u.astype(np.float32) - 128, v.astype(np.float32) - 128
    rgb = [luma + 1.596 * red, luma - 0.813 * red - 0.391 * blue, luma + 2.018 * blue]
    return np.stack([channel.clip(0, 255).astype(np.uint8) for channel in rgb], axis=-1)


def _through_cv_bridge(message: Any) -> Pixels:
    fix = "publish rgb8, bgr8, mono8, Bayer or YUV"
    try:
        from cv_bridge import CvBridge
    except Exception as error:  # A build for NumPy 1 fails under NumPy 2, in several ways.
        raise StageGuardError(
            f"the encoding '{label_of(message)}' needs cv_bridge, which does not import; "
            f"install it, or {fix}"
        ) from error
    try:
        return np.asarray(CvBridge().imgmsg_to_cv2(message, "rgb8"), np.uint8)
    except Exception as error:
        raise StageGuardError(
            f"cv_bridge cannot convert the encoding '{label_of(message)}' ({error}); {fix}"
        ) from error

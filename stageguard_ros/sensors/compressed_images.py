"""`sensor_msgs/CompressedImage`, and other encoded stills, to RGB."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import fit
from stageguard_ros.sensors.raw_images import DEPTH_ERROR, check_size, demosaic

# `Image.open` would refuse an oversized image without telling its size, or print a warning.
_READERS: dict[bytes, Callable[[io.BytesIO], Image.Image]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}


def compressed_size(data: Any) -> tuple[int, int] | None:
    """From the header alone. None if that cannot be read."""
    try:
        return _READERS[bytes(data[:2])](io.BytesIO(data)).size
    except Exception:  # Pillow reports bad bytes with whichever error they cause.
        return None


def decode_compressed(data: Any, label: str = "", side: int = 0) -> Pixels:
    """The bytes tell the codec. `label`, the message's `format`, tells what was put into it.

    With a `side` it is shrunk to that square, and a large JPEG is never decoded in full.
    """
    label = label.lower()
    if "depth" in label or label.startswith(("16uc1", "32fc1")):
        raise StageGuardError(DEPTH_ERROR)
    if not (reader := _READERS.get(bytes(data[:2]))):
        raise StageGuardError(
            f"the compressed image (format '{label}') is no still image of a kind that is read; "
            "use JPEG, PNG or raw images, or video whose format names h264 or h265"
        )
    try:
        image = reader(io.BytesIO(data))
        check_size(*image.size)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        bayer = re.match(r"bayer_(rggb|bggr|gbrg|grbg)", label)
        if bayer and image.mode == "L" and "mono" not in label:
            return fit(demosaic(np.asarray(image), bayer[1]), side)
        if side:
            image.draft(None, (2 * side, 2 * side))
        pixels = fit(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), side)
    except StageGuardError:
        raise
    except Exception as error:  # Pillow reports bad bytes with whichever error they cause.
        raise StageGuardError(
            f"the compressed image (format '{label}') is damaged; check its source"
        ) from error
    # image_transport encodes with OpenCV, which takes RGB data for BGR.
    return np.ascontiguousarray(pixels[..., ::-1]) if "compressed rgb" in label else pixels

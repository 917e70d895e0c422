"""`sensor_msgs/CompressedImage`, and other encoded stills, to RGB."""

import io
import re
from typing import Any

import numpy as np
from PIL import Image

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Pixels
from stageguard_ros.sensors.preprocess import fit
from stageguard_ros.sensors.raw_images import DEPTH_ERROR, check_size, demosaic

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")


def compressed_size(data: Any) -> tuple[int, int] | None:
    """From the header alone. None if that cannot be read."""
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS).size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def decode_compressed(data: Any, label: str = "", side: int = 0) -> Pixels:
    """The bytes tell the codec. `label`, the message's `format`, tells what was put into it.

    With a `side` it is shrunk to that square, and a large JPEG is never decoded in full.
    """
    label = label.lower()
    if "depth" in label or label.startswith(("16uc1", "32fc1")):
        raise StageGuardError(DEPTH_ERROR)
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        check_size(*image.size)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        bayer = re.match(r"bayer_(rggb|bggr|gbrg|grbg)", label)
        if bayer and image.mode == "L" and "mono" not in label:
            return fit(demosaic(np.asarray(image), bayer[1]), side)
        if side:
            image.draft(None, (2 * side, 2 * side))
        pixels = fit(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), side)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise StageGuardError(
            f"the compressed image (format '{label}') is damaged or no still image; "
            "publish JPEG, PNG or raw images"
        ) from error
    # image_transport encodes with OpenCV, which takes RGB data for BGR.
    return np.ascontiguousarray(pixels[..., ::-1]) if "compressed rgb" in label else pixels

"""Turns the arguments of one step into samples, or says what is wrong with them."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.limits import MAX_IMAGE_PIXELS
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Pixels, SignalSample

_LATEST_S = 1e11  # Past the year 5000 in seconds, and before 1974 in milliseconds.
_CHANNELS = (1, 3, 4)


def stamp_of(time_s: object) -> int:
    seconds = _finite(time_s, "time_s")
    if abs(seconds) > _LATEST_S:
        raise StageGuardError(f"time_s is {seconds:g}; give seconds, not milli- or nanoseconds")
    return round(seconds * NS_PER_S)


def frames_of(images: object, spec: InputSpec, stamp_ns: int) -> list[Frame]:
    """Each holds a copy, so the caller may reuse its buffers."""
    example = ", ".join(f"'{camera}': rgb" for camera in spec.cameras)
    given = _named(images, "images", spec.cameras, f"{{{example}}}", "use the student's names")
    frames = []
    for camera in spec.cameras:
        with located(f"camera '{camera}'"):
            pixels = _copy(_pixels(given[camera], camera in spec.colour_cameras))
        frames.append(Frame(camera, stamp_ns, partial(np.ascontiguousarray, pixels)))
    return frames


def joints_of(joints: object, names: tuple[str, ...], stamp_ns: int) -> JointSample:
    fix = "use those names, or map yours under 'joints' in a robot file"
    example = "dict(zip(monitor.joints, positions))"
    given = _named({} if joints is None else joints, "joints", names, example, fix)
    return JointSample(stamp_ns, names, [_finite(given[n], f"joint '{n}'") for n in names])


def signals_of(signals: object, names: tuple[str, ...], stamp_ns: int) -> SignalSample:
    """One that is left out or None has no new reading, and goes stale in time."""
    given = _named({} if signals is None else signals, "signals", (), "{'vacuum': True}", "")
    read = (name for name in names if given.get(name) is not None)
    return SignalSample(stamp_ns, {name: _number(given[name], f"signal '{name}'") for name in read})


def _named(
    given: object, what: str, names: Sequence[str], example: str, fix: str
) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        raise StageGuardError(
            f"{what} is of type {type(given).__name__}; give a mapping by name, such as {example}"
        )
    if missing := [name for name in names if name not in given]:
        raise StageGuardError(f"{what} lacks {listing(missing)}, and has {listing(given)}; {fix}")
    return given


def _array(value: object, what: str) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # Such as a tensor on a GPU.
        raise StageGuardError(f"{what} cannot be read; convert it to NumPy ({error})") from error


def _number(value: object, what: str) -> float:
    array = _array(value, what)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise StageGuardError(f"{what} is {value!r:.60}; give one number")
    return float(array.item())


def _finite(value: object, what: str) -> float:
    if not math.isfinite(number := _number(value, what)):
        raise StageGuardError(f"{what} is {number}; give a finite number, or leave this step out")
    return number


def _pixels(image: object, needs_colour: bool) -> Pixels:
    if isinstance(image, Image.Image) and image.mode not in ("RGB", "L"):
        raise StageGuardError(f"the image's mode is {image.mode}; pass image.convert('RGB')")
    pixels = _array(image, "the image")
    if pixels.ndim == 0:
        raise StageGuardError(f"the image is {image!r:.60}; give an array of RGB pixels")
    if fix := _shape_fix(pixels.shape, needs_colour):
        raise StageGuardError(f"the shape is {pixels.shape}, not (height, width, 3); {fix}")
    if pixels.dtype != np.uint8:
        fix = "scale it to 0 to 255, and pass image.astype(np.uint8)"
        raise StageGuardError(f"the pixels are {pixels.dtype}, not uint8; {fix}")
    if pixels.shape[0] * pixels.shape[1] > MAX_IMAGE_PIXELS:
        raise StageGuardError(f"the image has over {MAX_IMAGE_PIXELS} pixels; scale it down")
    pixels = np.atleast_3d(pixels)
    return pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)


def _shape_fix(shape: tuple[int, ...], needs_colour: bool) -> str:
    if len(shape) > 3:
        return "pass one image of the batch, such as image[0]"
    if len(shape) < 2 or 0 in shape:
        return "pass a whole, decoded image"
    channels = shape[2] if len(shape) == 3 else 1
    if channels not in _CHANNELS:
        is_planar = shape[0] in _CHANNELS
        return "pass image.transpose(1, 2, 0)" if is_planar else "pass one RGB image"
    if channels == 4:
        return "drop the alpha channel with image[..., :3]"
    return "the student learned from colour, so pass RGB" if channels == 1 and needs_colour else ""


def _copy(pixels: Pixels) -> Pixels:
    """In the order of its memory, since NumPy is slow to copy a view such as `bgr[..., ::-1]`."""
    flips = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in pixels.strides)
    return pixels[flips].copy(order="K")[flips]

"""For each learned instruction, what every camera showed in a demonstration once it was done."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save

from stageguard_ros.core.samples import Pixels
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import DONE_FRAMES

# By instruction, then by camera: a small JPEG in the camera's own proportions.
DoneFrames = Mapping[str, Mapping[str, bytes]]


def to_bytes(frames: DoneFrames) -> bytes:
    arrays = {
        f"{instruction}\n{camera}": np.frombuffer(jpeg, np.uint8)
        for instruction, its in frames.items()
        for camera, jpeg in its.items()
    }
    return bytes(save(arrays))


def read(path: Path) -> DoneFrames:
    frames: dict[str, dict[str, bytes]] = {}
    for key, array in load_file(path).items():
        instruction, _, camera = key.rpartition("\n")
        frames.setdefault(instruction, {})[camera] = array.tobytes()
    return frames


def read_done_frames(bundle: Bundle) -> DoneFrames:
    """Empty for a bundle from before version 4."""
    return read(bundle.folder / DONE_FRAMES) if DONE_FRAMES in bundle.manifest.checksums else {}


def decode(jpeg: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB"))

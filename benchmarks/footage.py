"""Real footage at a chosen size, for the speed benchmarks."""

import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Pixels
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.bundle import Bundle

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "stove_drop"
VGA = (640, 480)


@dataclass(frozen=True)
class Moment:
    time_s: float
    images: dict[str, Pixels]
    joints: dict[str, float]


def bgr_message(pixels: Pixels) -> SimpleNamespace:
    """The fields of an image message, with no need of ROS."""
    height, width = pixels.shape[:2]
    data = array.array("B", pixels[..., ::-1].tobytes())
    return SimpleNamespace(height=height, width=width, encoding="bgr8", step=3 * width, data=data)


def moments(recording: Path, bundle: Bundle, size: tuple[int, int] = VGA) -> Iterator[Moment]:
    """An image of each of the bundle's cameras with the joints, from the first episode."""
    episode, spec = find_episodes([recording]).entries[0].episode, bundle.manifest.inputs
    selection = rig_for(bundle, Robot()).select(episode)
    images: dict[str, Pixels] = {}
    joints: dict[str, float] = {}
    for sample in episode.samples(selection):
        if isinstance(sample, Frame):
            images[sample.camera] = np.asarray(Image.fromarray(sample.load()).resize(size))
        elif isinstance(sample, JointSample):
            joints.update(zip(sample.names, map(float, sample.positions), strict=True))
        if len(images) == len(spec.cameras):
            yield Moment(sample.stamp_ns / NS_PER_S, images, dict(joints))
            images = {}


def first_advance_s(recording: Path) -> float:
    """Where the example's labels say that its first stage is done."""
    return float(Path(f"{recording}.labels.csv").read_text().splitlines()[1].split(",")[3])

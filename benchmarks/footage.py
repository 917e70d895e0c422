"""Real footage at 640x480, for the speed benchmarks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from stageguard_ros.audit.fitness import select
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Frame, Pixels
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.bundle import Bundle

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "stove_drop"


def moments(
    recording: Path, bundle: Bundle
) -> Iterator[tuple[dict[str, Pixels], dict[str, float]]]:
    """An image of each of the bundle's cameras with the joints, from the first episode."""
    episode, spec = find_episodes([recording]).entries[0].episode, bundle.manifest.inputs
    selection = select(bundle, episode, Robot())
    images: dict[str, Pixels] = {}
    joints: dict[str, float] = {}
    for sample in episode.samples(selection):
        if isinstance(sample, Frame):
            images[sample.camera] = np.asarray(Image.fromarray(sample.load()).resize((640, 480)))
        else:
            joints.update(zip(sample.names, map(float, sample.positions), strict=True))
        if len(images) == len(spec.cameras):
            yield images, dict(joints)
            images = {}

"""One episode's frames, decoded once and kept on disk while they are spliced and encoded."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.audit.stills import jpeg_bytes
from stageguard_ros.core.errors import located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.perception.health import check_not_blank
from stageguard_ros.core.perception.inputs import thumbnails
from stageguard_ros.core.samples import Floats, Observation, Pixels
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.recordings.dataset import Timesteps
from stageguard_ros.recordings.labelled import LabelledData, Source, evenly_spread
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime.done_frames import DoneFrames
from stageguard_ros.sensors.preprocess import prepare, shrink

_ROOM_TO_CROP = 1.25
_SHOWN_AFTER_S = 0.6  # The frame that shows a stage done is the last within this of its label.
_SHOWN_SIDE = 256
_SAMPLED_EPISODES, _SAMPLED_HZ, _SAMPLED_IMAGES = 4, 1.0, 96

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Footage:
    """Images are [moment, camera, row, column, colour]. `plain` is what the monitor would see."""

    times_s: NDArray[np.float64]
    joints: Floats
    thumbnails: Pixels
    plain: Pixels
    large: Pixels
    done_frames: DoneFrames
    stages: int
    signals: dict[str, NDArray[np.float64]]


def sample_images(data: LabelledData, side: int) -> Pixels:
    """A few dozen of all cameras, spread over a few episodes, as [image, row, column, colour]."""
    images: list[Pixels] = []
    for source in evenly_spread(data.sources, min(_SAMPLED_EPISODES, len(data.sources))):
        with located(f"episode {source.entry.id}"):
            stream = data.rig.observe(source.entry.episode, _SAMPLED_HZ)
            steps = Timesteps.read(stream, lambda it: [prepare(each, side) for each in it.frames])
        images += [image for _, its in steps.steps for image in its or ()]
    return np.array(images[:: 1 + len(images) // _SAMPLED_IMAGES])


@contextmanager
def read_footage(rig: Rig, source: Source, side: int, stem: Path) -> Iterator[Footage]:
    truth, sides = source.truth, (side, round(_ROOM_TO_CROP * side))
    paths = stem.with_suffix(".plain"), stem.with_suffix(".large")
    done_s = {
        truth.task.leaves[truth.task.index(change.stage)].instruction: change.time_s
        for change in truth.transitions
        if change.kind is Kind.ADVANCE
    }
    shown: dict[str, dict[str, bytes]] = {}

    def load(observation: Observation) -> Pixels:
        # Decoded apart from the rest, since the monitor decodes a large frame straight to small.
        plain = np.stack([prepare(frame, side) for frame in observation.frames])
        for frame, thumbnail in zip(observation.frames, small := thumbnails(plain), strict=True):
            check_not_blank(frame.camera, thumbnail)
        images = {frame.camera: frame.load() for frame in observation.frames}
        for instruction, time_s in done_s.items():
            if 0 <= observation.time_s - time_s <= _SHOWN_AFTER_S:
                shown[instruction] = {
                    camera: jpeg_bytes(image, _SHOWN_SIDE) for camera, image in images.items()
                }
        plain_file.write(plain.tobytes())
        large_file.writelines(shrink(image, sides[1]).tobytes() for image in images.values())
        return small.round().astype(np.uint8)

    try:
        with paths[0].open("wb") as plain_file, paths[1].open("wb") as large_file:
            steps = Timesteps.read(rig.observe(source.entry.episode, RECORDED.rate_hz), load)
        times_s, joints, small = steps.arrays()
        signals = steps.signals(rig.signals_of(truth.task))
        source.check_duration(times_s[-1])
        skipped = [f"skipped {len(steps.problems)} moments: {each}" for each in steps.problems[:1]]
        for warning in (*skipped, *source.entry.episode.warnings):
            _log.warning("Episode %s: %s", source.entry.id, warning)
        plain, large = (
            np.asarray(np.memmap(path, np.uint8, "r")).reshape(len(times_s), -1, size, size, 3)
            for path, size in zip(paths, sides, strict=True)
        )
        arrays = times_s, joints.astype(np.float32), np.stack(small), plain, large
        yield Footage(*arrays, shown, len(truth.task.leaves), signals)
    finally:
        for path in paths:
            path.unlink(missing_ok=True)

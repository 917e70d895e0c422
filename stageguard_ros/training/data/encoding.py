"""Reads labelled episodes, and encodes each frame once, plain and augmented."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save
from tqdm import tqdm

from stageguard_ros.core.errors import located
from stageguard_ros.core.perception.health import check_not_blank
from stageguard_ros.core.perception.inputs import thumbnails
from stageguard_ros.core.samples import Observation, Pixels
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.files.atomic import atomic_file, write_bytes
from stageguard_ros.files.cache import result_key
from stageguard_ros.recordings.dataset import Timesteps
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.augmentation import augment
from stageguard_ros.sensors.preprocess import prepare, shrink
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.pooler import Projection, scene_statistics
from stageguard_ros.training.settings import TrainSettings

_FEWEST_VIEWS = 2
_USUAL_OVERRUN = 1.1  # A recording's length over that of its labels.
_IMAGES_A_PASS = 32

_log = logging.getLogger(__name__)


def choose_views(data: LabelledData, settings: TrainSettings) -> int:
    """As many as fit `max_images`, so that more cameras need not mean a longer wait."""
    images = 0.0
    for source in data.sources:
        cameras = data.rig.select(source.entry.episode).cameras.values()
        for stream in (s for s in source.entry.episode.streams() if s.name in cameras):
            seconds = stream.count / max(stream.rate_hz or 0, RECORDED.rate_hz)
            if labels := source.truth.labels:
                seconds = min(seconds, _USUAL_OVERRUN * labels[-1].end_s)
            images += seconds * RECORDED.rate_hz
    return min(settings.views, max(_FEWEST_VIEWS, int(settings.max_images / max(images, 1))))


class Encoder:
    """Features go to files in `folder`, so that they need not fit in memory and outlive a kill."""

    def __init__(
        self, tower: torch.nn.Module, settings: TrainSettings, hardware: Hardware, folder: Path
    ) -> None:
        self._tower = deepcopy(tower).to(hardware.device, hardware.dtype)
        self._settings = settings
        self._hardware = hardware
        self._folder = folder

    def encode_all(self, data: LabelledData) -> list[Demonstration]:
        """Each process encodes its share, and then all of them read everything."""
        settings, accelerator = self._settings, self._hardware.accelerator
        views = choose_views(data, settings)
        recipe = settings.base_model, settings.image_size, settings.vision_layers, settings.seed
        stems = [result_key(recipe, views, data.rig, each.stamps) for each in data.sources]
        jobs = [(n, source, self._folder / stems[n]) for n, source in enumerate(data.sources)]
        share = jobs[accelerator.process_index :: accelerator.num_processes]
        for number, source, stem in tqdm(
            share, desc="Encoding", unit="episode", disable=not self._hardware.is_first
        ):
            if not stem.with_suffix(".moments").exists():
                self._rng = np.random.default_rng([settings.seed, number])
                with located(f"episode {source.entry.id}"):
                    self._encode(data.rig, source, views, stem)
        accelerator.wait_for_everyone()
        return [_load(source, stem) for _, source, stem in jobs]

    def projecting(self, projection: Projection) -> Callable[[Sequence[Pixels]], np.ndarray]:
        """From one image of each camera to projected patches, as [camera, patch, feature]."""

        def encode(images: Sequence[Pixels]) -> np.ndarray:
            small = np.array([shrink(image, self._settings.image_size) for image in images])
            patches = torch.from_numpy(self._patches(small)).to(projection.mean)
            return np.asarray(projection(patches).half().cpu().numpy())

        return encode

    def _encode(self, rig: Rig, source: Source, count: int, stem: Path) -> None:
        examples: list[Pixels] = []
        waiting: list[Pixels] = []
        scenes: list[np.ndarray] = []
        shape: list[int] = []

        def flush() -> None:
            stream.write((patches := self._patches(np.stack(waiting))).tobytes())
            scenes.extend(scene_statistics(torch.from_numpy(patches).float()).numpy())
            shape[:] = len(scenes), *patches.shape[1:]
            waiting.clear()

        def load(observation: Observation) -> Pixels:
            views = self._views(observation, count)
            for frame, thumbnail in zip(
                observation.frames, small := thumbnails(views[0]), strict=True
            ):
                check_not_blank(frame.camera, thumbnail)
            if len(waiting) * count * len(rig.cameras) >= _IMAGES_A_PASS:
                flush()
            if not (len(scenes) + len(waiting)) % 25:
                examples.append(views[0])
            waiting.append(views)
            return small.round().astype(np.uint8)

        with atomic_file(stem.with_suffix(".features")) as path, path.open("wb") as stream:
            steps = Timesteps.read(rig.observe(source.entry.episode, RECORDED.rate_hz), load)
            times_s, joints, small = steps.arrays()
            source.check_duration(times_s[-1])
            flush()
        skipped = [f"skipped {len(steps.problems)} moments: {each}" for each in steps.problems[:1]]
        for warning in (*skipped, *source.entry.episode.warnings):
            _log.warning("Episode %s: %s", source.entry.id, warning)
        arrays: dict[str, np.ndarray] = {
            "times_s": times_s,
            "joints": joints.astype(np.float32),
            "thumbnails": np.stack(small),
            "example_images": examples[len(examples) // 2],
            "scenes": np.stack(scenes),
            "shape": np.array(shape),
        }
        write_bytes(stem.with_suffix(".moments"), save(arrays))

    def _views(self, observation: Observation, count: int) -> Pixels:
        """[view, camera, row, column, colour]. The first view is what the monitor would see."""
        side = self._settings.image_size
        # Decoded apart from the rest, since the monitor decodes a large frame straight to small.
        plain = [prepare(frame, side) for frame in observation.frames]
        images = [frame.load() for frame in observation.frames if count > 1]
        augmented = [
            [augment(image, side, self._rng) for image in images] for _ in range(count - 1)
        ]
        return np.array([plain, *augmented])

    def _patches(self, views: Pixels) -> np.ndarray:
        with torch.no_grad():
            patches = self._tower(self._hardware.put(views).flatten(0, -4)).half().cpu().numpy()
        return np.asarray(patches.reshape(*views.shape[:-3], *patches.shape[1:]))


def _load(source: Source, stem: Path) -> Demonstration:
    arrays = load_file(stem.with_suffix(".moments"))
    with located(f"episode {source.entry.id}"):
        source.check_duration(arrays["times_s"][-1])
    shape = tuple(arrays.pop("shape"))
    patches = np.memmap(stem.with_suffix(".features"), np.float16, "r", shape=shape)
    return Demonstration(source.truth, patches=patches, **arrays)

"""Reads labelled episodes, and encodes each frame once, plain and augmented."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save
from tqdm import tqdm

from stageguard_ros.core.errors import located
from stageguard_ros.core.perception.inputs import thumbnails
from stageguard_ros.core.samples import Observation, Pixels
from stageguard_ros.files.atomic import atomic_file, write_bytes
from stageguard_ros.files.cache import result_key
from stageguard_ros.recordings.dataset import Timesteps
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.augmentation import augment
from stageguard_ros.sensors.preprocess import prepare, shrink
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.settings import TrainSettings

_RATES_HZ = (10.0, 5.0)
_USUAL_OVERRUN = 1.2  # A recording's length over that of its labels.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sampling:
    rate_hz: float
    views: int


def choose_sampling(data: LabelledData, settings: TrainSettings) -> Sampling:
    """The richest that fits `max_images`, so that more cameras need not mean a longer wait."""
    lengths = []
    for source in data.sources:
        cameras = data.rig.select(source.entry.episode).cameras.values()
        frames = min(s.count for s in source.entry.episode.streams() if s.name in cameras)
        lengths.append((frames, _USUAL_OVERRUN * source.truth.labels[-1].end_s))
    options = [Sampling(rate_hz, settings.views) for rate_hz in _RATES_HZ]
    options += [Sampling(_RATES_HZ[-1], views) for views in range(settings.views - 1, 1, -1)]
    for option in options:
        moments = sum(min(frames, seconds * option.rate_hz) for frames, seconds in lengths)
        if moments * option.views * len(data.rig.cameras) <= settings.max_images:
            break
    return option


class Encoder:
    """Features go to files in `folder`, so that they need not fit in memory and outlive a kill."""

    def __init__(
        self, tower: torch.nn.Module, settings: TrainSettings, hardware: Hardware, folder: Path
    ) -> None:
        self._tower = tower.to(hardware.device)
        self._settings = settings
        self._hardware = hardware
        self._folder = folder

    def encode_all(self, data: LabelledData) -> list[Demonstration]:
        """Each process encodes its share, and then all of them read everything."""
        settings, accelerator = self._settings, self._hardware.accelerator
        sampling = choose_sampling(data, settings)
        recipe = settings.base_model, settings.image_size, settings.vision_layers, settings.seed
        stems = [result_key(recipe, sampling, data.rig, each.stamps) for each in data.sources]
        jobs = [(n, source, self._folder / stems[n]) for n, source in enumerate(data.sources)]
        share = jobs[accelerator.process_index :: accelerator.num_processes]
        for number, source, stem in tqdm(
            share, desc="Encoding", unit="episode", disable=not self._hardware.is_first
        ):
            if not stem.with_suffix(".moments").exists():
                self._rng = np.random.default_rng([settings.seed, number])
                with located(f"episode {source.entry.id}"):
                    self._encode(data.rig, source, sampling, stem)
        accelerator.wait_for_everyone()
        return [_load(source, stem) for _, source, stem in jobs]

    def encode_plain(self, images: Sequence[Pixels]) -> np.ndarray:
        """One image of each camera, to [camera, patch, feature]."""
        views = np.array([[shrink(image, self._settings.image_size) for image in images]])
        return np.asarray(self._patches(views)[0])

    def _encode(self, rig: Rig, source: Source, sampling: Sampling, stem: Path) -> None:
        examples: list[Pixels] = []
        shapes: list[tuple[int, ...]] = []

        def load(observation: Observation) -> Pixels:
            views = self._views(observation, sampling.views)
            stream.write((patches := self._patches(views)).tobytes())
            if not len(shapes) % 50:
                examples.append(views[0])
            shapes.append(patches.shape)
            return thumbnails(views[0]).round().astype(np.uint8)

        with atomic_file(stem.with_suffix(".features")) as path, path.open("wb") as stream:
            steps = Timesteps.read(rig.observe(source.entry.episode, sampling.rate_hz), load)
            times_s, joints, small = steps.arrays()
            source.check_duration(times_s[-1])
        skipped = [f"skipped {len(steps.problems)} moments: {each}" for each in steps.problems[:1]]
        for warning in (*skipped, *source.entry.episode.warnings):
            _log.warning("Episode %s: %s", source.entry.id, warning)
        arrays: dict[str, np.ndarray] = {
            "times_s": times_s,
            "joints": joints.astype(np.float32),
            "thumbnails": np.stack(small),
            "example_images": examples[len(examples) // 2],
            "shape": np.array([len(shapes), *shapes[0]]),
        }
        write_bytes(stem.with_suffix(".moments"), save(arrays))

    def _views(self, observation: Observation, count: int) -> Pixels:
        """[view, camera, row, column, colour]. The first view is what the monitor would see."""
        side = self._settings.image_size
        # Decoded apart from the rest, since the monitor decodes a large frame straight to small.
        plain = [prepare(frame, side) for frame in observation.frames]
        images = [frame.load() for frame in observation.frames] if count > 1 else []
        augmented = [
            [augment(image, side, self._rng) for image in images] for _ in range(count - 1)
        ]
        return np.array([plain, *augmented])

    def _patches(self, views: Pixels) -> np.ndarray:
        images = torch.from_numpy(views).flatten(0, 1).to(self._hardware.device)
        with torch.no_grad(), self._hardware.autocast():
            patches = self._tower(images).half().cpu().numpy()
        return np.asarray(patches.reshape(*views.shape[:2], *patches.shape[1:]))


def _load(source: Source, stem: Path) -> Demonstration:
    arrays = load_file(stem.with_suffix(".moments"))
    with located(f"episode {source.entry.id}"):
        source.check_duration(arrays["times_s"][-1])
    shape = tuple(arrays.pop("shape"))
    patches = np.memmap(stem.with_suffix(".features"), np.float16, "r", shape=shape)
    return Demonstration(source.truth, patches=patches, **arrays)

"""Reads a labelled episode, and encodes each frame once, plain and altered."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageEnhance

from stageguard_ros.core.aligner import Aligner
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.inputs import thumbnails
from stageguard_ros.core.samples import NS_PER_S, Observation, Pixels
from stageguard_ros.learning.backbone import VisionTower
from stageguard_ros.learning.demonstrations import Demonstration
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.learning.sources import Source, TrainingData
from stageguard_ros.runtime.preprocess import shrink

_RATE_HZ = 10.0
_STALE_S = 1.0
_SMALLEST_CROP = 0.75
_JITTER = 0.3

_log = logging.getLogger(__name__)


class Encoder:
    """Features go to files in `folder`, so that the data need not fit in memory."""

    def __init__(
        self, tower: VisionTower, settings: TrainSettings, hardware: Hardware, folder: Path
    ) -> None:
        self._tower = tower.to(hardware.device)
        self._settings = settings
        self._hardware = hardware
        self._folder = folder
        self._rng = np.random.default_rng(settings.seed)
        self._count = 0

    def encode(self, data: TrainingData, source: Source) -> Demonstration:
        self._count += 1
        path = self._folder / f"{self._count}.features"
        aligner = Aligner(data.cameras, data.joints, data.robot, _RATE_HZ, _STALE_S)
        times: list[float] = []
        joints, small, examples, problems = [], [], [], []
        with path.open("wb") as stream:
            for sample in source.entry.episode.samples(source.selection):
                aligner.add(sample)
                if (observation := aligner.poll()) is None:
                    continue
                time_s = observation.stamp_ns / NS_PER_S
                if times and time_s <= times[-1]:
                    raise StageGuardError(f"time jumps back after {times[-1]:.1f} s; split the bag")
                try:
                    views = self._views(observation)
                except StageGuardError as error:
                    problems.append(str(error))
                    continue
                patches = self._patches(views)
                stream.write(patches.tobytes())
                if not len(times) % 50:
                    examples.append(views[0])
                times.append(time_s)
                joints.append(list(observation.joints.values()))
                small.append(thumbnails(views[0]).round().astype(np.uint8))
        _check_coverage(source, times, problems)
        return Demonstration(
            source.truth,
            np.array(times),
            np.array(joints, np.float32),
            np.stack(small),
            np.memmap(path, np.float16, "r", shape=(len(times), *patches.shape)),
            examples[len(examples) // 2],
        )

    def _views(self, observation: Observation) -> Pixels:
        """[view, camera, row, column, colour]. The first view is what the monitor would see."""
        if observation.problem:
            raise StageGuardError(observation.problem)
        if not np.isfinite(list(observation.joints.values())).all():
            raise StageGuardError("a joint is not a number")
        images = [frame.load() for frame in observation.frames]
        plain = [shrink(image, self._settings.image_size) for image in images]
        altered = [[self._alter(i) for i in images] for _ in range(self._settings.views - 1)]
        return np.array([plain, *altered])

    def _alter(self, image: Pixels) -> Pixels:
        width, height = self._rng.uniform(_SMALLEST_CROP, 1, 2)
        left, top = self._rng.uniform(0, [1 - width, 1 - height])
        crop = (left, top, left + width, top + height)
        small = Image.fromarray(shrink(image, self._settings.image_size, crop))
        for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
            small = quality(small).enhance(1 + self._rng.uniform(-_JITTER, _JITTER))
        return np.asarray(small)

    def _patches(self, views: Pixels) -> np.ndarray:
        images = torch.from_numpy(views).flatten(0, 1).to(self._hardware.device)
        with torch.no_grad(), self._hardware.autocast():
            patches = self._tower(images).half().cpu().numpy()
        return np.asarray(patches.reshape(*views.shape[:2], *patches.shape[1:]))


def _check_coverage(source: Source, times: list[float], problems: list[str]) -> None:
    if len(times) < 2 or len(problems) > len(times):
        raise StageGuardError(problems[0] if problems else "has under two frames; leave it out")
    last_s = source.truth.labels[-1].end_s
    if last_s > times[-1] + _STALE_S:
        raise StageGuardError(
            f"a label ends at {last_s:g}, but the recording lasts {times[-1]:.1f} s; "
            "give times in seconds from the episode's start, not in frames"
        )
    skipped = [f"skipped {len(problems)} moments: {problems[0]}"] if problems else []
    for warning in (*skipped, *source.entry.episode.warnings):
        _log.warning("Episode %s: %s", source.entry.id, warning)

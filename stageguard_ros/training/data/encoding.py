"""Encodes each frame of the labelled episodes once: plain, and spliced and augmented."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from stageguard_ros.core.errors import located
from stageguard_ros.core.samples import Pixels
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.files.atomic import atomic_file, write_bytes
from stageguard_ros.files.cache import digest, result_key
from stageguard_ros.files.progress import progress
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime import done_frames
from stageguard_ros.sensors.augmentation import augment
from stageguard_ros.sensors.preprocess import shrink
from stageguard_ros.training.data.changes import GRID
from stageguard_ros.training.data.counterfactuals import KEPT, Splicer
from stageguard_ros.training.data.demonstrations import Demonstration, with_joints_on_one_turn
from stageguard_ros.training.data.flukes import without_flukes
from stageguard_ros.training.data.footage import Footage, read_footage
from stageguard_ros.training.data.held_objects import HeldObjectSplicer
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.pooler import Projection, scene_statistics
from stageguard_ros.training.settings import TrainSettings

_FEWEST_VIEWS = 2
_USUAL_OVERRUN = 1.1  # A recording's length over that of its labels.
_IMAGES_A_PASS = 32
_SIGNAL = "signal:"


def choose_views(data: LabelledData, settings: TrainSettings) -> int:
    """As many as fit `max_images`, so that many cameras or long runs need not mean a long wait."""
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
        self._tower_key = digest("", (each.numpy().tobytes() for each in tower.parameters()))
        self._tower = deepcopy(tower).to(hardware.device, hardware.dtype)
        self._settings = settings
        self._hardware = hardware
        self._folder = folder

    def encode_all(self, data: LabelledData) -> list[Demonstration]:
        """Each process encodes its share, and then all of them read everything."""
        settings, accelerator = self._settings, self._hardware.accelerator
        views = choose_views(data, settings)
        recipe = self._tower_key, settings.image_size, settings.seed
        stems = [
            result_key(recipe, views, data.rig, each.stamps, each.truth.task, each.truth.labels)
            for each in data.sources
        ]
        jobs = [(n, source, self._folder / stems[n]) for n, source in enumerate(data.sources)]
        share = jobs[accelerator.process_index :: accelerator.num_processes]
        for number, source, stem in progress(
            share, desc="Encoding", unit="episode", disable=not self._hardware.is_first
        ):
            if not stem.with_suffix(".moments").exists():
                self._rng = np.random.default_rng([settings.seed, number])
                with located(f"episode {source.entry.id}"):
                    self._encode(data.rig, source, views, stem)
        accelerator.wait_for_everyone()
        loaded = [_load(source, stem) for _, source, stem in jobs]
        return without_flukes(with_joints_on_one_turn(loaded, data.rig.joints, data.rig.robot))

    def projecting(self, projection: Projection) -> Callable[[Sequence[Pixels]], np.ndarray]:
        """From one image of each camera to projected patches, as [camera, patch, feature]."""

        def encode(images: Sequence[Pixels]) -> np.ndarray:
            small = np.array([shrink(image, self._settings.image_size) for image in images])
            patches = torch.from_numpy(self._patches(small)).to(projection.mean)
            return np.asarray(projection(patches).half().cpu().numpy())

        return encode

    def _encode(self, rig: Rig, source: Source, count: int, stem: Path) -> None:
        with read_footage(rig, source, self._settings.image_size, stem) as footage:
            videos = footage.large.swapaxes(0, 1)
            given = source.truth, footage.times_s
            fixed = [Splicer(video, *given) for video in videos]
            splicers: Sequence[Splicer | HeldObjectSplicer] = fixed
            held = np.zeros((len(videos), GRID, GRID), bool)
            if not any(each.is_fixed for each in fixed):
                splicers = wrists = [HeldObjectSplicer(v, *given, len(videos) == 1) for v in videos]
                held = np.stack([each.held for each in wrists])
            moments = np.arange(len(footage.times_s))
            passes = -(-len(moments) * count * len(videos) // _IMAGES_A_PASS)
            scenes, effects = [], []
            with atomic_file(stem.with_suffix(".features")) as path, path.open("wb") as stream:
                for some in np.array_split(moments, min(passes, len(moments))):
                    made = [self._views(footage, splicers, moment, count) for moment in some]
                    patches = self._patches(np.stack([views for views, _ in made]))
                    stream.write(patches.tobytes())
                    scenes.append(scene_statistics(torch.from_numpy(patches).float()).numpy())
                    effects += [its for _, its in made]
            changed, before_and_after = zip(*(each.summary() for each in fixed), strict=True)
            arrays: dict[str, np.ndarray] = {
                "times_s": footage.times_s,
                "joints": footage.joints,
                "thumbnails": footage.thumbnails,
                "example_images": np.array(footage.plain[len(moments) // 2]),
                "scenes": np.concatenate(scenes),
                "effects": np.stack(effects),
                "fixed_cameras": np.array([each.is_fixed for each in fixed]),
                "changed": np.stack(changed),
                "before_and_after": np.stack(before_and_after),
                "held": held,
                "shape": np.array([len(moments), *patches.shape[1:]]),
                **{_SIGNAL + name: values for name, values in footage.signals.items()},
            }
        write_bytes(stem.with_suffix(".done"), done_frames.to_bytes(footage.done_frames))
        write_bytes(stem.with_suffix(".moments"), save(arrays))

    def _views(
        self,
        footage: Footage,
        splicers: Sequence[Splicer | HeldObjectSplicer],
        moment: int,
        count: int,
    ) -> tuple[Pixels, NDArray[np.uint8]]:
        """[view, camera, row, column, colour], and what each does to every stage's label.

        The first view is what the monitor would see.
        """
        side, rng = self._settings.image_size, self._rng
        views = np.repeat(footage.plain[moment][None], count, axis=0)
        effects = np.full((count, len(splicers), footage.stages), KEPT, np.uint8)
        for view, (camera, splicer) in product(range(1, count), enumerate(splicers)):
            image, effects[view, camera] = splicer.splice(moment, rng)
            views[view, camera] = augment(image, side, rng)
        return views, effects

    def _patches(self, views: Pixels) -> np.ndarray:
        with torch.no_grad():
            patches = self._tower(self._hardware.put(views).flatten(0, -4)).half().cpu().numpy()
        return np.asarray(patches.reshape(*views.shape[:-3], *patches.shape[1:]))


def _load(source: Source, stem: Path) -> Demonstration:
    arrays = load_file(stem.with_suffix(".moments"))
    shape = tuple(arrays.pop("shape"))
    patches = np.memmap(stem.with_suffix(".features"), np.float16, "r", shape=shape)
    frames = done_frames.read(stem.with_suffix(".done"))
    readings = {k.removeprefix(_SIGNAL): arrays.pop(k) for k in [*arrays] if k.startswith(_SIGNAL)}
    return Demonstration(
        source.truth, patches=patches, done_frames=frames, readings=readings, **arrays
    )

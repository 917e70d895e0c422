"""Reads an episode twice: first its signals, and then only the frames that questions show."""

from __future__ import annotations

import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from stageguard_ros.core.samples import Frame, Observation
from stageguard_ros.labelling.signals import Series, Signals, read_signals
from stageguard_ros.recordings.episode import Episode
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.preprocess import shrink

_VIEW_SIDE = 16
_TALLEST = 384
_QUALITY = 92


@dataclass(frozen=True)
class Still:
    """The cameras side by side. `index` counts the first camera's frames."""

    jpeg: bytes
    index: int
    widths: dict[str, int]


@dataclass(frozen=True)
class Footage:
    """`stamps_ns` has a row for each moment, with each camera's frame."""

    rig: Rig
    episode: Episode
    signals: Signals
    views: Series
    stamps_ns: Sequence[Sequence[int]]

    @classmethod
    def read(cls, rig: Rig, episode: Episode, grippers: Sequence[str]) -> Footage:
        views, stamps = [], []

        def visit(observation: Observation) -> None:
            views.append([shrink(frame.load(), _VIEW_SIDE) for frame in observation.frames])
            stamps.append([frame.stamp_ns for frame in observation.frames])

        signals = read_signals(rig, episode, grippers, visit)
        return cls(rig, episode, signals, np.array(views, float).reshape(len(views), -1), stamps)

    def stills(self, moments: Collection[int]) -> Iterator[tuple[int, Still]]:
        cameras, wanted = self.rig.cameras, defaultdict(list)
        for moment in moments:
            for key in zip(cameras, self.stamps_ns[moment], strict=True):
                wanted[key].append(moment)
        seen = Counter[str]()
        found: dict[int, dict[str, tuple[int, Image.Image]]] = defaultdict(dict)
        for frame in self.episode.samples(self.rig.select(self.episode)) if moments else ():
            if not isinstance(frame, Frame):
                continue
            for moment in wanted.pop((frame.camera, frame.stamp_ns), ()):
                found[moment][frame.camera] = seen[frame.camera], Image.fromarray(frame.load())
                if len(found[moment]) == len(cameras):
                    its = found.pop(moment)
                    images = {name: its[name][1] for name in cameras}
                    yield moment, _tiled(images, its[cameras[0]][0])
            seen[frame.camera] += 1


def _tiled(images: dict[str, Image.Image], index: int) -> Still:
    height = min(_TALLEST, max(image.height for image in images.values()))
    widths = {name: max(1, each.width * height // each.height) for name, each in images.items()}
    row = np.hstack([np.asarray(each.resize((widths[n], height))) for n, each in images.items()])
    Image.fromarray(row).save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY)
    return Still(jpeg.getvalue(), index, widths)

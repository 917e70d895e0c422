"""Plain video files as episodes, with one camera for each file and no joints."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.overrides import Overrides
from stageguard_ros.core.samples import Frame, Sample
from stageguard_ros.recordings import video
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.view import ROBOT_FILE, View


@dataclass(frozen=True)
class VideoEpisode:
    id: str
    videos: Mapping[str, Path]  # By the camera's name.
    overrides: Overrides
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(self.videos.values())

    def streams(self) -> tuple[Stream, ...]:
        return tuple(map(self._stream, self.videos))

    def samples(self, selection: Selection) -> Iterator[Sample]:
        cameras = [self._frames(camera, name) for camera, name in selection.cameras.items()]
        return heapq.merge(*cameras, key=lambda frame: frame.stamp_ns)

    def frame_times_s(self, name: str) -> NDArray[np.float64]:
        times_s, rate_hz = video.frame_times_s(self.videos[name]), self.overrides.rate_hz
        return np.arange(len(times_s)) / rate_hz if rate_hz else times_s

    def _view(self, name: str) -> View:
        return video.header_of(self.videos[name]).view.under(self.overrides, name)

    def _stream(self, name: str) -> Stream:
        times_s = self.frame_times_s(name)
        rate_hz, origin = video.header_of(self.videos[name]).rate_hz, "the video's timestamps"
        steps_s = np.diff(times_s)
        if self.overrides.rate_hz:
            rate_hz, origin = self.overrides.rate_hz, ROBOT_FILE
        elif len(steps_s) and np.ptp(steps_s) > 2 * video.ROUNDING_S:
            rate_hz = float(1 / steps_s.mean())
            origin += f", which are {steps_s.min():.3f} to {steps_s.max():.3f} s apart"
        stream = Stream(name, "video", len(times_s), Content.CAMERA, (), rate_hz, rate_from=origin)
        return self._view(name).describe(replace(stream, file_stem=self.videos[name].stem))

    def _frames(self, camera: str, name: str) -> Iterator[Frame]:
        view, rate_hz = self._view(name), self.overrides.rate_hz
        pictures = video.pictures(self.videos[name], self.warnings.append)
        for index, (time_s, load) in enumerate(pictures):
            yield view.scalable_frame(
                camera, video.to_stamp_ns(index / rate_hz if rate_hz else time_s), load
            )

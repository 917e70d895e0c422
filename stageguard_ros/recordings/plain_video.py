"""Plain video files as episodes, with one camera for each file and no joints."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import av

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Sample
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.video import open_video, video_frames

_SAME_LENGTH_S = 0.2


def _probe(path: Path) -> tuple[Stream, float]:
    """The file's stream, and its length in seconds."""
    with open_video(path) as container:
        video = container.streams.video[0]
        length_s = (container.duration or 0) / av.time_base
        rate_hz = float(video.average_rate or video.guessed_rate or 0)
        count = video.frames or sum(1 for packet in container.demux(video) if packet.size)
        return Stream(path.stem, "video", count, Content.CAMERA, rate_hz=rate_hz), length_s


@dataclass(frozen=True)
class VideoEpisode:
    id: str
    files: tuple[Path, ...]
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    def streams(self) -> tuple[Stream, ...]:
        return tuple(_probe(path)[0] for path in self.files)

    def samples(self, selection: Selection) -> Iterator[Sample]:
        paths = {path.stem: path for path in self.files}
        cameras = [
            video_frames(paths[stem], camera, self.warnings.append)
            for camera, stem in selection.cameras.items()
        ]
        return heapq.merge(*cameras, key=lambda frame: frame.stamp_ns)


def are_one_episode(paths: Sequence[Path]) -> bool:
    """Several views of one run are equally long, and are not merely numbered as runs would be."""
    names = {re.sub(r"\d+", "", path.stem.lower()) for path in paths}
    if len(paths) < 2 or (len(names) == 1 and not re.search("cam|view", min(names))):
        return False
    try:
        lengths_s = [_probe(path)[1] for path in paths]
    except StageGuardError:
        return False
    return max(lengths_s) - min(lengths_s) <= _SAME_LENGTH_S

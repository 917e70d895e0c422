"""Frames from video files, and what a file says of their orientation and times."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import Orientation
from stageguard_ros.core.samples import NS_PER_S, Pixels
from stageguard_ros.recordings.bags.storage import Warn, cut_short
from stageguard_ros.recordings.libraries import require
from stageguard_ros.recordings.truncation import ends_early
from stageguard_ros.recordings.view import View
from stageguard_ros.sensors.raw_images import check_size

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

ROUNDING_S = 1e-3

# Its time, and what gives it as it is stored, or shrunk to a square with the side that is given.
Picture = tuple[float, Callable[..., Pixels]]


@dataclass(frozen=True)
class Header:
    """`rate_hz` is the mean, and 0 if it is not stated."""

    rate_hz: float
    view: View


def to_stamp_ns(time_s: float) -> int:
    """Rounded, so that a frame and its row in a table get the very same stamp."""
    return round(time_s * 1e4) * (NS_PER_S // 10**4)


def header_of(path: Path) -> Header:
    return _header(path, _edition(path))


def frame_times_s(path: Path) -> NDArray[np.float64]:
    """In order, from the video's start. It reads the whole file, but decodes nothing."""
    return _frame_times_s(path, _edition(path))


def length_s(path: Path) -> float:
    """Of the pictures alone, since a sound track may go on."""
    with _open(path) as container:
        stream = container.streams.video[0]
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
    times_s = frame_times_s(path)  # Matroska states no stream's length.
    return float(times_s[-1]) * len(times_s) / (len(times_s) - 1) if len(times_s) > 1 else 0.0


def pictures(
    path: Path, warn: Warn, start_s: float = 0.0, end_s: float = math.inf
) -> Iterator[Picture]:
    """Those from `start_s` to `end_s`, timed from `start_s`."""
    with _open(path) as container:
        stream = container.streams.video[0]
        stretch = float(stream.sample_aspect_ratio or 1)
        try:
            check_size(max(stream.width, round(stream.width * stretch)), stream.height)
            first_s = _first_s(stream)
            if start_s:
                container.seek(round((first_s + start_s) * _av().time_base))
            for index, frame in enumerate(container.decode(stream)):
                timed = frame.pts is not None
                time_s = frame.time - first_s if timed else index / float(stream.guessed_rate or 30)
                if time_s >= end_s - ROUNDING_S:
                    return
                if time_s >= start_s - ROUNDING_S:
                    yield time_s - start_s, partial(_to_rgb, frame, stretch)
        except _av().FFmpegError:
            warn(cut_short(path))
            return
    if ends_early(path):
        warn(cut_short(path))


def _av() -> ModuleType:
    return require("av", "reading videos")


def _open(path: Path) -> InputContainer:
    try:
        # A playlist in disguise must not make FFmpeg fetch anything.
        container: InputContainer = _av().open(
            str(path.resolve()), options={"protocol_whitelist": "file"}, metadata_errors="replace"
        )
    except _av().FFmpegError as error:
        raise StageGuardError(
            f"{path} is not a readable video ({error.strerror}); copy or download it again"
        ) from error
    if not container.streams.video:
        container.close()
        raise StageGuardError(f"{path} has no video stream; choose another file")
    return container


def _edition(path: Path) -> tuple[int, int]:
    """Part of a cache's key, so that a file that was written anew is read anew."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _first_s(stream: VideoStream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


@lru_cache(maxsize=256)
def _header(path: Path, _: tuple[int, int]) -> Header:
    with _open(path) as container:
        stream, matrix = container.streams.video[0], None
        with suppress(_av().FFmpegError, StopIteration):  # `pictures` reports it.
            check_size(stream.width, stream.height)
            matrix = _display_matrix(next(container.decode(stream)))
        rate_hz = float(stream.average_rate or stream.guessed_rate or 0)
    if matrix is None:
        return Header(rate_hz, View(Orientation.as_stored, "the video, which has no rotation"))
    a, b, c, d = matrix  # It shows the pixel (x, y) at (a x + c y, b x + d y).
    steps = (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
    return Header(rate_hz, View(Orientation(steps), "the video's display matrix"))


def _display_matrix(frame: VideoFrame) -> list[float] | None:
    try:
        data = frame.side_data.get("DISPLAYMATRIX")
    except ValueError:  # An older PyAV lists none if one is of a kind that it does not know.
        cos, sin = (part(math.radians(frame.rotation)) for part in (math.cos, math.sin))
        return [cos, -sin, sin, cos] if frame.rotation else None
    return None if data is None else np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist()


@lru_cache(maxsize=8)
def _frame_times_s(path: Path, _: tuple[int, int]) -> NDArray[np.float64]:
    def ticks() -> Iterator[int]:
        with suppress(_av().FFmpegError):  # `pictures` reports it.
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    yield (packet.dts or 0) if packet.pts is None else packet.pts

    with _open(path) as container:
        stream = container.streams.video[0]
        times_s = np.sort(np.fromiter(ticks(), np.float64)) * float(stream.time_base or 0)
        return times_s - _first_s(stream)


def _to_rgb(frame: VideoFrame, stretch: float, side: int = 0) -> Pixels:
    """With square pixels, unless it is shrunk to a `side`."""
    if side:  # Planar, since FFmpeg gives packed RGB only half the colours' resolution.
        return frame.to_ndarray(format="gbrp", width=side, height=side)  # type: ignore[return-value]
    width = max(1, round(frame.width * stretch))
    return frame.to_ndarray(format="rgb24", width=width)  # type: ignore[return-value]

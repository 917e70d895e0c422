"""Frames from video files."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S, Frame, Pixels
from stageguard_ros.recordings.bags.storage import Warn, cut_short
from stageguard_ros.sensors.raw_images import check_size

_ROUNDING_S = 1e-3


def to_stamp_ns(time_s: float) -> int:
    """Rounded, so that a frame and its row in a table get the very same stamp."""
    return round(time_s * 1e4) * (NS_PER_S // 10**4)


def open_video(path: Path) -> av.container.InputContainer:
    try:
        # A playlist in disguise must not make FFmpeg fetch anything.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise StageGuardError(
            f"{path} is not a readable video ({error.strerror}); copy or download it again"
        ) from error
    if not container.streams.video:
        container.close()
        raise StageGuardError(f"{path} has no video stream; choose another file")
    return container


def _to_rgb(frame: av.VideoFrame) -> Pixels:
    return frame.to_ndarray(format="rgb24")  # type: ignore[return-value]


def video_frames(
    path: Path, camera: str, warn: Warn, start_s: float = 0.0, end_s: float = math.inf
) -> Iterator[Frame]:
    """The frames from `start_s` to `end_s`, stamped from `start_s`."""
    with open_video(path) as container:
        stream = container.streams.video[0]
        try:
            check_size(stream.width, stream.height)
            first_s = float((stream.start_time or 0) * (stream.time_base or 0))
            if start_s:
                container.seek(round((first_s + start_s) * av.time_base))
            for index, frame in enumerate(container.decode(stream)):
                timed = frame.pts is not None
                time_s = frame.time - first_s if timed else index / float(stream.guessed_rate or 30)
                if time_s >= end_s - _ROUNDING_S:
                    return
                if time_s >= start_s - _ROUNDING_S:
                    yield Frame(camera, to_stamp_ns(time_s - start_s), partial(_to_rgb, frame))
        except av.FFmpegError:
            warn(cut_short(path))

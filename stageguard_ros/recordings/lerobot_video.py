"""Pairs the frames of a LeRobot data set's videos with its rows, whatever the videos' own rate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings import video
from stageguard_ros.recordings.bags.storage import Warn
from stageguard_ros.recordings.view import settle_with

_SAME_RATE = 1e-4  # 29.97 is not 30: they part by a frame in 33 s.


@dataclass(frozen=True)
class Clip:
    """An episode's part of a video. `file_end_s` is where the file's last episode ends."""

    path: Path
    start_s: float = 0.0
    end_s: float = math.inf
    file_end_s: float = math.inf

    def pictures(
        self, rows: int, fps: float, warn: Warn, trust_fps: bool
    ) -> Iterator[video.Picture]:
        """Timed as the rows are, by `fps`."""
        rate_hz = video.header_of(self.path).rate_hz
        agrees = math.isclose(rate_hz, fps, rel_tol=_SAME_RATE)
        start_s = None if agrees else self._start_of_frame_for_each_row_s(rows, fps)
        if abs(rate_hz / fps - 1) * rows >= 0.5 and not (start_s is not None and trust_fps):
            warn(_two_rates(rate_hz, fps, start_s is not None))
        if start_s is None:
            return self._by_time(round(rows / fps * (rate_hz or fps)), warn)
        pictures = islice(video.pictures(self.path, warn, start_s), rows)
        return ((row / fps, load) for row, (_, load) in enumerate(pictures))

    def _start_of_frame_for_each_row_s(self, rows: int, fps: float) -> float | None:
        times_s = video.frame_times_s(self.path)
        first, end = np.searchsorted(times_s + video.ROUNDING_S, (self.start_s, self.end_s))
        # Some converters work out the offsets from `fps`, and not from the video's own clock.
        if abs(self.file_end_s * fps - len(times_s)) <= 1:
            first, end = round(self.start_s * fps), min(round(self.end_s * fps), len(times_s))
        return (
            max(0.0, float(times_s[first]))
            if first < end and abs(end - first - rows) <= 1
            else None
        )

    def _by_time(self, due: int, warn: Warn) -> Iterator[video.Picture]:
        if self.start_s and self.start_s >= (length_s := video.length_s(self.path)):
            raise StageGuardError(
                f"its from_timestamp of {self.start_s:g} s lies past the end of {self.path}, which "
                f"is {length_s:.1f} s long; correct meta/episodes, which a merge may have "
                "left wrong, or fetch the whole video"
            )
        count = 0
        for picture in video.pictures(self.path, warn, self.start_s, self.end_s):
            count += 1
            yield picture
        if count < due - 1:
            warn(f"{self.path.name} has {count} of the {due} frames")


def _two_rates(rate_hz: float, fps: float, has_frame_for_each_row: bool) -> str:
    both = f"a video runs at {rate_hz:.4g} fps, and meta/info.json says {fps:g} fps"
    if has_frame_for_each_row:
        return f"{both}. It has a frame for each row, so the latter is taken for true; " + (
            settle_with(f"rate_hz: {fps:g}")
        )
    return (
        f"{both}. Its frames are not one for each row, so they meet the rows by time; "
        "encode it again at the data set's rate if they drift from the joints"
    )

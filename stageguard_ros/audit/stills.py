"""Keeps a bounded number of small frames for the report, however long the recording."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress

from PIL import Image

from stageguard_ros.audit.result import Still
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Frame, Pixels

_SIDE, _QUALITY = 256, 70


class Stills:
    def __init__(self, spacing_s: float = 0.39, most: int = 400) -> None:
        """`most` bounds the evenly spaced ones, and again those at events."""
        self._even: list[Still] = []
        self._at_events: list[Still] = []
        self._spacing_s = spacing_s
        self._most = most

    def offer(self, time_s: float, frames: Sequence[Frame], at_event: bool = False) -> None:
        if self._at_events and self._at_events[-1].time_s == time_s:
            return
        at_event = at_event and len(self._at_events) < self._most
        due = not self._even or time_s - self._even[-1].time_s >= self._spacing_s
        if not (at_event or due):
            return
        images = {}
        for frame in frames:
            with suppress(StageGuardError):  # The monitor has already said what is wrong with it.
                images[frame.camera] = jpeg_base64(frame.load(), _SIDE)
        if images:
            (self._at_events if at_event else self._even).append(Still(time_s, images))
        if len(self._even) > self._most:
            self._even, self._spacing_s = self._even[::2], 2 * self._spacing_s

    def all(self) -> tuple[Still, ...]:
        by_time = {still.time_s: still for still in self._even + self._at_events}
        return tuple(by_time[time_s] for time_s in sorted(by_time))


def jpeg_bytes(pixels: Pixels, side: int, quality: int = _QUALITY) -> bytes:
    image, stream = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((side, side), Image.Resampling.BILINEAR, reducing_gap=1.0)
    image.save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def jpeg_base64(pixels: Pixels, side: int, quality: int = _QUALITY) -> str:
    return base64.b64encode(jpeg_bytes(pixels, side, quality)).decode()

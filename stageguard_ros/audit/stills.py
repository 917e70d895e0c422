"""Keeps a bounded number of small frames for the report, however long the recording."""

from __future__ import annotations

import base64
import io
from contextlib import suppress

from PIL import Image

from stageguard_ros.audit.result import Still
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Update
from stageguard_ros.core.samples import Pixels

_MOST = 400  # Of the evenly spaced ones, and again of those at events.
_FIRST_SPACING_S = 0.39
_BOX = (256, 256)


class Stills:
    def __init__(self) -> None:
        self._even: list[Still] = []
        self._at_events: list[Still] = []
        self._spacing_s = _FIRST_SPACING_S

    def offer(self, update: Update) -> None:
        time_s = update.status.time_s
        at_event = bool(update.transitions) and len(self._at_events) < _MOST
        due = not self._even or time_s - self._even[-1].time_s >= self._spacing_s
        if not (at_event or due):
            return
        images = {}
        for frame in update.frames:
            with suppress(StageGuardError):  # The monitor has already said what is wrong with it.
                images[frame.camera] = _jpeg(frame.load())
        if images:
            (self._at_events if at_event else self._even).append(Still(time_s, images))
        if len(self._even) > _MOST:
            self._even, self._spacing_s = self._even[::2], 2 * self._spacing_s

    def all(self) -> tuple[Still, ...]:
        return tuple(sorted(self._even + self._at_events, key=lambda still: still.time_s))


def _jpeg(pixels: Pixels) -> str:
    image, stream = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail(_BOX, Image.Resampling.BILINEAR, reducing_gap=1.0)
    image.save(stream, "JPEG", quality=70)
    return base64.b64encode(stream.getvalue()).decode()

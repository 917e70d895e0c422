"""How a camera's stored pixels become an upright RGB image, and on whose word."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stageguard_ros.core.overrides import EVERY_CAMERA, Orientation, Overrides
from stageguard_ros.core.samples import Frame, Pixels
from stageguard_ros.recordings.episode import Stream
from stageguard_ros.recordings.selection import camera_name

ROBOT_FILE = "the robot file"


def settle_with(setting: str) -> str:
    """The end of every warning about a guess."""
    return f"settle it with 'recordings: {{{setting}}}' in a robot file"


def keys_for(stream: str) -> tuple[str, ...]:
    """What may stand for a camera under `orientation`, the most particular first."""
    return stream, camera_name(stream), EVERY_CAMERA


@dataclass(frozen=True)
class View:
    orientation: Orientation
    origin: str
    swap_red_blue: bool = False

    def under(self, overrides: Overrides, stream: str) -> View:
        view = self
        if keys := [key for key in keys_for(stream) if key in overrides.orientation]:
            view = replace(view, orientation=overrides.orientation[keys[0]], origin=ROBOT_FILE)
        if overrides.swap_red_blue is not None:
            view = replace(view, swap_red_blue=overrides.swap_red_blue)
        return view

    def describe(self, stream: Stream) -> Stream:
        return replace(stream, orientation=self.orientation.name, orientation_from=self.origin)

    def frame(self, camera: str, stamp_ns: int, load: Callable[[], Pixels]) -> Frame:
        return Frame(camera, stamp_ns, lambda: self._shown(load()))

    def scalable_frame(self, camera: str, stamp_ns: int, load: Callable[..., Pixels]) -> Frame:
        """For a decoder that is quicker when it is given the side of a square to shrink to."""
        frame = self.frame(camera, stamp_ns, load)
        return replace(frame, load_small=lambda side: self._shown(load(side)))

    def _shown(self, pixels: Pixels) -> Pixels:
        transposed, *reversals = self.orientation.value
        across, down, colours = (-1 if each else 1 for each in (*reversals, self.swap_red_blue))
        pixels = pixels.swapaxes(0, 1) if transposed else pixels
        return np.ascontiguousarray(pixels[::down, ::across, ::colours])

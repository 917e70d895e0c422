"""Draws a status under the cameras' images."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from stageguard_ros.core.events import State, Status
from stageguard_ros.core.samples import Pixels

_HEIGHT, _LEAST_WIDTH, _BANNER, _BAR = 240, 320, 44, 6
_COLOURS = {
    State.UNKNOWN: "#c3312b",
    State.IDLE: "#667085",
    State.TRACKING: "#2457c5",
    State.STALLED: "#a86400",
    State.FINISHED: "#1a7f4b",
}


def overlay(images: Sequence[Pixels], status: Status) -> Pixels:
    tiles = [
        Image.fromarray(image).resize(
            (max(1, min(4 * _HEIGHT, image.shape[1] * _HEIGHT // image.shape[0])), _HEIGHT),
            Image.Resampling.BILINEAR,
            reducing_gap=1.0,
        )
        for image in images
    ]
    width = max(_LEAST_WIDTH, sum(tile.width for tile in tiles))
    canvas, left = Image.new("RGB", (width, _HEIGHT + _BANNER)), 0
    for tile in tiles:
        canvas.paste(tile, (left, 0))
        left += tile.width
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, _HEIGHT, width, canvas.height), _COLOURS[status.state])
    if status.state is not State.UNKNOWN:
        draw.rectangle((0, _HEIGHT, round(width * status.task_progress), _HEIGHT + _BAR), "white")
    # Pillow's built-in font has no other letters.
    text = "\n".join(status.describe()).encode("latin-1", "replace").decode("latin-1")
    draw.multiline_text((6, _HEIGHT + _BAR + 4), text, "white")
    return np.asarray(canvas)

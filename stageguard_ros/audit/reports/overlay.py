"""Draws a status, and the cause of a failure, under the cameras' images."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from stageguard_ros.core.causes import Diagnosis, Region
from stageguard_ros.core.events import State, Status
from stageguard_ros.core.samples import Pixels

_HEIGHT, _LEAST_WIDTH, _BANNER, _BAR = 240, 320, 44, 6
_MARGIN, _LINE, _LETTER = 6, 15, 6
_MOST_LINES = 4
_COLOURS = {
    State.UNKNOWN: "#c3312b",
    State.IDLE: "#667085",
    State.TRACKING: "#2457c5",
    State.STALLED: "#a86400",
    State.FINISHED: "#1a7f4b",
}
_PANEL, _BOX = "#1b2330", "#ffd400"
_PLAIN_QUOTES = str.maketrans("“”", '""')


def overlay(images: Sequence[Pixels], status: Status) -> Pixels:
    tiles = [_tile(image) for image in images]
    width = max(_LEAST_WIDTH, sum(tile.width for tile in tiles))
    canvas = Image.new("RGB", (width, _HEIGHT + _BANNER))
    _paste_row(canvas, tiles, 0)
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, _HEIGHT, width, canvas.height), _COLOURS[status.state])
    if status.state is not State.UNKNOWN:
        draw.rectangle((0, _HEIGHT, round(width * status.task_progress), _HEIGHT + _BAR), "white")
    draw.multiline_text(
        (_MARGIN, _HEIGHT + _BAR + 4), _drawable("\n".join(status.describe())), "white"
    )
    return np.asarray(canvas)


def cause_panel(
    above: Pixels, diagnosis: Diagnosis, then: Pixels | None, done: Pixels | None
) -> Pixels:
    """Adds the cause's words, the frame of its moment, and a demonstration's of the stage done.

    The region goes on the frame of its moment, since the live view has moved on.
    """
    tiles = []
    if then is not None:
        marked = _with_box(_tile(then), diagnosis.region)
        tiles.append(_with_caption(marked, f"This run at {diagnosis.time_s:.1f} s"))
    if done is not None:
        tiles.append(_with_caption(_tile(done), "A demonstration, done"))
    width = max(above.shape[1], sum(tile.width for tile in tiles))
    words = _drawable(f"{diagnosis.stage}, {diagnosis.cause.value}: {diagnosis.text}")
    lines = textwrap.wrap(words, (width - 2 * _MARGIN) // _LETTER, max_lines=_MOST_LINES)
    top = len(above) + 2 * _MARGIN + len(lines) * _LINE
    canvas = Image.new("RGB", (width, top + max((t.height for t in tiles), default=0)), _PANEL)
    canvas.paste(Image.fromarray(above))
    draw = ImageDraw.Draw(canvas)
    for number, line in enumerate(lines):
        draw.text((_MARGIN, len(above) + _MARGIN + number * _LINE), line, _BOX)
    _paste_row(canvas, tiles, top)
    return np.asarray(canvas)


def _tile(image: Pixels) -> Image.Image:
    width = max(1, min(4 * _HEIGHT, image.shape[1] * _HEIGHT // image.shape[0]))
    return Image.fromarray(image).resize(
        (width, _HEIGHT), Image.Resampling.BILINEAR, reducing_gap=1.0
    )


def _with_box(tile: Image.Image, region: Region | None) -> Image.Image:
    if region:
        x, y = tile.width - 1, tile.height - 1
        box = region.left * x, region.top * y, region.right * x, region.bottom * y
        draw = ImageDraw.Draw(tile)
        draw.rectangle(box, outline="black", width=4)  # So that it shows on a light scene too.
        draw.rectangle(box, outline=_BOX, width=3)
    return tile


def _with_caption(tile: Image.Image, caption: str) -> Image.Image:
    canvas = Image.new("RGB", (tile.width, tile.height + _LINE + _MARGIN), _PANEL)
    canvas.paste(tile)
    ImageDraw.Draw(canvas).text((_MARGIN, tile.height + _MARGIN // 2), caption, "white")
    return canvas


def _paste_row(canvas: Image.Image, tiles: Sequence[Image.Image], top: int) -> None:
    left = 0
    for tile in tiles:
        canvas.paste(tile, (left, top))
        left += tile.width


def _drawable(text: str) -> str:
    """Pillow's built-in font has no other letters."""
    return text.translate(_PLAIN_QUOTES).encode("latin-1", "replace").decode("latin-1")

"""Whether a video file is shorter than its container says. FFmpeg often just stops there."""

import os
from pathlib import Path
from typing import BinaryIO

_MATROSKA = b"\x1a\x45\xdf\xa3"


def ends_early(path: Path) -> bool:
    """For Matroska, WebM, AVI, MP4 and QuickTime. It reads only the headers of their parts."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(8)
        read = _element if head.startswith(_MATROSKA) else _chunk_or_box
        stream.seek(0)
        while stream.tell() < size:
            if (length := read(stream)) is None:
                return False
            if stream.tell() + length > size:
                return True
            stream.seek(length, os.SEEK_CUR)
    return False


def _element(stream: BinaryIO) -> int | None:
    """How much of it follows. One that was streamed has no length, so its children come next."""
    for _ in ("id", "length"):  # Each is as many bytes wide as its leading zeros say.
        first = stream.read(1)
        if first == b"\0":
            return None
        width = 9 - first[0].bit_length() if first else 1
        if len(field := first + stream.read(width - 1)) < width:
            return 1
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(field, "big") & unknown
    return 0 if length == unknown else length


def _chunk_or_box(stream: BinaryIO) -> int | None:
    """None for whatever else follows, since cameras append data of their own."""
    header = stream.read(8)
    if header.startswith(b"RIFF"):
        return int.from_bytes(header[4:], "little")
    if header[4:] not in (b"ftyp", b"free", b"wide", b"uuid", b"moov", b"moof", b"sidx", b"mdat"):
        return None
    length = int.from_bytes(header[:4], "big")
    length = int.from_bytes(stream.read(8), "big") - 16 if length == 1 else length - 8
    return length if length >= 0 else None

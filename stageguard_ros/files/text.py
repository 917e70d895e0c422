"""Text files as editors and spreadsheets save them."""

import codecs
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError

# Normalising a run of accents takes quadratic time. Nothing combines with the ASCII after it.
_PIECE = re.compile(r"(?s).{1,200}(?=[\x00-\x7f]|\Z)|.{200}")


def legible(text: str) -> str:
    """Python holds a file name's bytes that are not UTF-8 as surrogates, which no encoding takes.

    They are spelled out as a shell takes them, so that two such names stay apart.
    """
    spelled = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)
    return spelled.encode(errors="backslashreplace").decode()


def legible_data(data: Any) -> Any:
    """The same for every text value in JSON-like data."""
    if isinstance(data, Mapping):
        return {key: legible_data(each) for key, each in data.items()}
    if isinstance(data, list | tuple):
        return [legible_data(each) for each in data]
    return legible(data) if isinstance(data, str) and not data.isascii() else data


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise StageGuardError(f"cannot be read ({error.strerror}); check the path") from error
    if len(data) > max_bytes:
        raise StageGuardError(f"is over the limit of {max_bytes >> 20} MiB; is it the right file?")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise StageGuardError(f"line {line} is not UTF-8; save the file as UTF-8") from error
    if "\0" in text:
        raise StageGuardError("is not a text file; save it as UTF-8 text")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").rstrip("\x1a")
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text))

"""Standard output and error, wherever they lead."""

import codecs
import io
import os
import sys
from contextlib import suppress
from typing import TextIO

from stageguard_ros.files.text import legible

_SPELL_OUT = "stageguard.spell_out"


def accept_any_text() -> None:
    """A stage's name may not fit the locale, and a file's name may fit none."""
    codecs.register_error(_SPELL_OUT, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELL_OUT)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = legible(error.object[error.start : error.end])
    return text.encode("ascii", "backslashreplace").decode(), error.end


def flush(stream: TextIO | None) -> None:
    """What cannot be written is dropped, or Python would try again, and complain, as it exits."""
    if stream is None:  # The shell closed it.
        return
    with suppress(BrokenPipeError):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise

"""How far long work has come: a bar on a terminal, and a plain line now and then in a log."""

from __future__ import annotations

import io
import logging
import sys
from collections.abc import Iterable
from typing import Any, TypeVar, overload

from tqdm import tqdm

T = TypeVar("T")

LINE_EVERY_S = 30.0
_LINE = "{desc}: {n_fmt} of {total_fmt} {unit}s in {elapsed}, with {remaining} left{postfix}"

_log = logging.getLogger(__name__)


class _Lines(io.TextIOBase):
    def write(self, text: str) -> int:
        if line := text.strip():
            _log.info("%s", line)
        return len(text)


@overload
def progress(items: Iterable[T], line: str = ..., **options: Any) -> tqdm[T]: ...
@overload
def progress(items: None = None, line: str = ..., **options: Any) -> tqdm[Any]: ...
def progress(items: Any = None, line: str = _LINE, **options: Any) -> tqdm[Any]:
    """Takes tqdm's keywords. `line` is the `bar_format` for a log, where short work is silent."""
    if not (sys.stderr and sys.stderr.isatty()):
        timing = {"delay": LINE_EVERY_S, "mininterval": LINE_EVERY_S, "miniters": 0, "smoothing": 0}
        options |= {"file": _Lines(), "bar_format": line, "position": 0, "ncols": None, **timing}
    return tqdm(items, **options)

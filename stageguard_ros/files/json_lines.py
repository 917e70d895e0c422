"""Files with one JSON value on each line."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.stored import DAMAGED
from stageguard_ros.files.text import read_text

T = TypeVar("T")

_MAX_BYTES = 512 << 20


def write_lines(path: Path, rows: Iterable[object]) -> None:
    write_bytes(path, "".join(json.dumps(row) + "\n" for row in rows).encode())


def read_lines(path: Path, parse: Callable[[Any, str], T], command: str) -> list[T]:
    """`parse` gets each value and its place. `command` is the one that writes such a file."""
    rows = []
    with located(path):
        for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n"), start=1):
            try:
                rows += [parse(json.loads(line), f"line {number}")] if line.strip() else []
            except DAMAGED as error:
                raise StageGuardError(
                    f"line {number} is damaged ({error!r}); remove it, or run `{command}` again"
                ) from error
    return rows

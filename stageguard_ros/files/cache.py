"""The keys under which slow work is kept, so that none is reused wrongly."""

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.stored import DAMAGED

PACKAGE = Path(__file__).parents[1]
REPLY_VERSION = 1
_GENERATED = ("__init__.py", "action", "msg", "srv")  # By colcon, so a checkout lacks them.


def digest(value: object, blobs: Iterable[bytes] = ()) -> str:
    """Stored replies are named by this, so it can never change."""
    hashed = hashlib.sha256(json.dumps(value, default=repr).encode())
    for blob in blobs:
        hashed.update(blob)
    return hashed.hexdigest()


@cache
def code_version(folder: Path = PACKAGE) -> str:
    """From the source itself, since a version number does not move with each commit."""
    paths = (p for p in folder.rglob("*.py") if p.relative_to(folder).parts[0] not in _GENERATED)
    return digest("", map(Path.read_bytes, sorted(paths)))


def result_key(*inputs: object, code: Path = PACKAGE) -> str:
    """For what the source under `code` computes from `inputs`."""
    return digest([code_version(code), inputs])[:16]


def file_stamps(paths: Iterable[Path]) -> list[object]:
    """A cheap way to notice a change. A missing file is left out."""
    stamps: list[object] = []
    for path in paths:
        with suppress(OSError):
            stamps.append((path, path.stat().st_size, path.stat().st_mtime_ns))
    return stamps


def cached_reply(path: Path, ask: Callable[[], str]) -> str:
    """A model's reply costs money and owes nothing to our code, so its key has no code version."""
    with suppress(OSError, *DAMAGED):
        if isinstance(kept := json.loads(path.read_bytes())["reply"], str) and kept.strip():
            return kept
    reply = ask()
    if reply.strip():  # An empty one was cut short, and a larger limit should ask again.
        write_json(path, {"version": REPLY_VERSION, "reply": reply})
    return reply

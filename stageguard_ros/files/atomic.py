"""Writes that leave either the old content or the new, never a part."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError

_NAME_CHARACTERS = 48  # Leaves room for an ending within any file system's limit.
_DISK_FIXES = {
    errno.ENOSPC: "free some space on that disk, and try again",
    errno.EDQUOT: "free some of your quota on that disk, and try again",
    errno.EFBIG: "raise the limit on a file's size (`ulimit -f`), or use another disk",
    errno.EROFS: "use a place that is not read-only",
}


class WriteError(OSError, StageGuardError):
    """Still an `OSError`, for callers that can do without the file."""

    def __str__(self) -> str:
        fix = _DISK_FIXES.get(self.errno or 0, "check that path and its permissions")
        return f"cannot write {self.filename} ({self.strerror}); {fix}"


@contextmanager
def writing(path: Path | str, *drafts: Path) -> Iterator[None]:
    """Blames `path` for a write that fails in the block, as the system's error names no file.

    `drafts` are the temporary names under which it is written.
    """
    try:
        yield
    except OSError as error:
        named = str(error.filename2 or error.filename or "")
        is_own = named and any(
            Path(named).is_relative_to(own) or own.is_relative_to(named)
            for own in (Path(path), *drafts)
        )
        if error.errno is None or not (is_own or error.errno in _DISK_FIXES):
            raise
        blamed = named if named and not is_own else str(path)
        raise WriteError(error.errno, os.strerror(error.errno), blamed) from error


def _beside(path: Path, suffix: str) -> Path:
    return path.parent / f".{path.name[:_NAME_CHARACTERS]}.{uuid.uuid4().hex[:8]}.{suffix}"


def _sync(path: Path) -> None:
    with path.open("rb") as stream:
        os.fsync(stream.fileno())


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `path` if the block succeeds."""
    partial = _beside(path, "partial")
    with writing(path, partial):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _sync(partial)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which replaces `path` if the block succeeds."""
    path = path.resolve()
    partial, old = _beside(path, "partial"), _beside(path, "old")
    with writing(path, partial):
        partial.mkdir(parents=True)
        try:
            yield partial
            for file in partial.rglob("*"):
                if file.is_file():
                    _sync(file)
            if path.exists():
                path.rename(old)
            partial.rename(path)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_file(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, data: object, indent: int | None = 1) -> None:
    write_bytes(path, (json.dumps(data, indent=indent, allow_nan=False) + "\n").encode())

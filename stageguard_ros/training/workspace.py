"""The folder that holds a training's work until its bundle is written, so that it can resume."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from stageguard_ros.core.errors import StageGuardError

_LOCK = "lock"
_QUICKLY_REDONE = (_LOCK, "*.pruning")


@contextmanager
def workspace(out: Path, is_owner: bool) -> Iterator[Path]:
    """Beside `out`. It goes when the block succeeds, or fails with nothing worth keeping."""
    folder = out.resolve().with_name(f".{out.resolve().name}.training")
    folder.mkdir(parents=True, exist_ok=True)
    if not is_owner:
        yield folder
        return
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise StageGuardError(
            f"another training is writing {out}; stop it, or choose another --out"
        ) from error
    finished = False
    try:
        yield folder
        finished = True
    finally:
        lock.release()
        if finished or all(any(map(child.match, _QUICKLY_REDONE)) for child in folder.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)

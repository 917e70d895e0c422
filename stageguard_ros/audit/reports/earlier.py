"""Keeps the reports of another audit, where a new one in the same folder would replace them."""

import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from stageguard_ros.audit.store import REPORTS, SUMMARY
from stageguard_ros.files.atomic import writing
from stageguard_ros.files.cache import digest
from stageguard_ros.files.stored import DAMAGED
from stageguard_ros.recordings.catalogue import Entry

_log = logging.getLogger(__name__)


def keep_earlier(folder: Path, entries: Sequence[Entry]) -> None:
    """Moves them into `earlier/`, unless `entries` include every recording that they cover."""
    if not (summary := folder / SUMMARY).is_file():
        return
    if _covers(entries, content := summary.read_bytes()):
        return
    written = time.strftime("%Y-%m-%d_%H%M%S", time.localtime(summary.stat().st_mtime))
    target = folder / "earlier" / f"{written}_{digest('', [content])[:6]}"
    with writing(target):
        target.mkdir(parents=True, exist_ok=True)
        for name in REPORTS:
            if (folder / name).exists():
                (folder / name).rename(target / name)
    _log.warning(
        "Warning: %s held an audit of other recordings, which is now in %s. For one report on "
        "them all, give them in one command; stored results are reused.",
        folder,
        target,
    )


def _covers(entries: Sequence[Entry], summary: bytes) -> bool:
    # An id gains its folders, and a file's its ending, where another recording has the same.
    known = {
        (entry.path.resolve(), str(name))
        for entry in entries
        for name in (entry.episode.id, entry.path.resolve().name)
    }
    try:
        return all(
            (Path(episode["path"]).resolve(), str(episode["id"]).rpartition("/")[2]) in known
            for episode in json.loads(summary)["episodes"]
        )
    except DAMAGED:
        return False

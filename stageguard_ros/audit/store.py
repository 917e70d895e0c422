"""An audit's folder, in which each episode's result is kept as soon as it exists."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stageguard_ros.audit.auditor import Job
from stageguard_ros.audit.result import RESULT_VERSION, Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import write_bytes, write_json
from stageguard_ros.files.cache import digest, file_stamps, result_key
from stageguard_ros.files.stored import DAMAGED, from_stored, to_stored
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.discovery import OUTPUT_MARKER

REPORT, SUMMARY, TABLE, PROGRESS = "report.html", "audit.json", "audit.csv", "sarm_progress.parquet"


def file_stem(entry: Entry) -> str:
    """A safe file name for an episode. Ids that are alike once made safe still differ."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", str(entry.id))[-80:]
    return safe if safe == str(entry.id) else f"{safe}-{digest([entry.id])[:8]}"


def read_result(path: Path) -> Result:
    return from_stored(json.loads(path.read_bytes()), Result, RESULT_VERSION, path)


class Store:
    """A result's name covers all that it depends on, the code too, so none is reused wrongly."""

    def __init__(self, folder: Path, job: Job, bundle_digest: str) -> None:
        self.folder = folder
        backend = replace(job.backend, threads=0)
        self._job = bundle_digest, replace(job, model=Path(), backend=backend)
        self._paths: dict[int | str, Path] = {}
        if not (folder / OUTPUT_MARKER).exists():
            for name in (REPORT, SUMMARY, TABLE, PROGRESS, "episodes"):
                if (folder / name).exists():
                    raise StageGuardError(
                        f"{folder / name} exists and is not from an audit; choose another --out"
                    )
            write_bytes(folder / OUTPUT_MARKER, b"")

    def save(self, entry: Entry, result: Result) -> None:
        write_json(self._path(entry), to_stored(result, RESULT_VERSION), indent=None)

    def load(self, entry: Entry) -> Result | None:
        """None where there is no result yet, or only a damaged one."""
        try:
            return read_result(self._path(entry))
        except (OSError, *DAMAGED):
            return None

    def identity(self, entries: Iterable[Entry]) -> str:
        """The same for a rerun of this audit, and for no other audit."""
        return digest([self.folder.resolve(), [self._path(entry).name for entry in entries]])[:16]

    def _path(self, entry: Entry) -> Path:
        # Fixed at first use, before the audit: a file that grows meanwhile is audited again later.
        if entry.id not in self._paths:
            key = result_key(self._job, entry.id, file_stamps(entry.episode.files))
            self._paths[entry.id] = self.folder / "results" / f"{file_stem(entry)}.{key}.json"
        return self._paths[entry.id]

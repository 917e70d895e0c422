"""An audit's folder, in which each episode's result is kept as soon as it exists."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, replace
from pathlib import Path

from stageguard_ros.audit.auditor import Job
from stageguard_ros.audit.result import RESULT_VERSION, Result
from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.atomic import write_bytes, write_json
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.discovery import OUTPUT_MARKER

REPORT, SUMMARY, TABLE, PROGRESS = "report.html", "audit.json", "audit.csv", "sarm_progress.parquet"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def file_stem(entry: Entry) -> str:
    """A safe file name for an episode. Ids that are alike once made safe still differ."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", str(entry.id))[-80:]
    return safe if safe == str(entry.id) else f"{safe}-{_digest(entry.id)[:8]}"


class Store:
    """A result's name covers all that it depends on, so none is reused wrongly or written over."""

    def __init__(self, folder: Path, job: Job, bundle_digest: str) -> None:
        self.folder = folder
        backend = replace(job.backend, threads=0)
        settings = (job.task.to_dict(), job.robot.to_dict(), asdict(job.monitor), asdict(backend))
        self._job_digest = _digest(
            RESULT_VERSION, bundle_digest, job.keep_stills, job.explain, *settings
        )
        self._paths: dict[int | str, Path] = {}
        if not (folder / OUTPUT_MARKER).exists():
            for name in (REPORT, SUMMARY, TABLE, PROGRESS, "episodes"):
                if (folder / name).exists():
                    raise StageGuardError(
                        f"{folder / name} exists and is not from an audit; choose another --out"
                    )
            write_bytes(folder / OUTPUT_MARKER, b"")

    def save(self, entry: Entry, result: Result) -> None:
        write_json(self._path(entry), result.to_dict(), indent=None)

    def load(self, entry: Entry) -> Result | None:
        """None where there is no result yet, or only a damaged one."""
        try:
            with located(self._path(entry)):
                return Result.from_dict(json.loads(self._path(entry).read_bytes()))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _path(self, entry: Entry) -> Path:
        # Fixed at first use, before the audit: a file that grows meanwhile is audited again later.
        if entry.id not in self._paths:
            files = [(f, f.stat().st_size, f.stat().st_mtime_ns) for f in entry.episode.files]
            digest = _digest(self._job_digest, entry.id, files)[:16]
            self._paths[entry.id] = self.folder / "results" / f"{file_stem(entry)}.{digest}.json"
        return self._paths[entry.id]

"""An audit's folder, in which each episode's result is kept as soon as it exists."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from stageguard_ros.audit.auditor import Job
from stageguard_ros.audit.result import RESULT_VERSION, Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import write_bytes, write_json, writing
from stageguard_ros.files.cache import digest, file_stamps, result_key
from stageguard_ros.files.stored import DAMAGED, from_stored, to_stored
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.discovery import OUTPUT_MARKER

REPORT, SUMMARY, TABLE, PROGRESS = "report.html", "audit.json", "audit.csv", "sarm_progress.parquet"
COMPARISON_PAGE, COMPARISON = "compare.html", "compare.json"
# The summary comes last, as it tells whose the others are.
REPORTS = (REPORT, TABLE, PROGRESS, "episodes", COMPARISON_PAGE, COMPARISON, SUMMARY)


def file_stem(name: int | str) -> str:
    """A safe file name for an episode's id. Ids that are alike once made safe still differ."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", str(name))[-80:]
    return safe if safe == str(name) else f"{safe}-{digest([name])[:8]}"


def is_audit(folder: Path) -> bool:
    return os.path.exists(folder / OUTPUT_MARKER)  # noqa: PTH110 (it never raises)


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Raises if writing `names` would replace a file of the user's own."""
    if not is_audit(folder) and (taken := [name for name in names if (folder / name).exists()]):
        raise StageGuardError(
            f"{folder / taken[0]} exists and is not from an audit; choose another --out"
        )


def audits_in(places: Iterable[Path]) -> list[Path]:
    """The audits' folders among `places` and directly inside them."""
    folders = (each for place in places for each in (place, *sorted(place.glob("*"))))
    return list(dict.fromkeys(folder.resolve() for folder in folders if is_audit(folder)))


def read_result(path: Path) -> Result:
    return from_stored(json.loads(path.read_bytes()), Result, RESULT_VERSION, path)


class Store:
    """A result's name covers all that it depends on, the code too, so none is reused wrongly.

    Results in the audits of `reuse` count too, whether or not the student worded their events.
    Within a `with` block, no other audit can write into the folder.
    """

    def __init__(
        self, folder: Path, job: Job, bundle_digest: str, reuse: Sequence[Path] = ()
    ) -> None:
        self.folder = folder
        job = replace(job, model=Path(), backend=replace(job.backend, threads=0))
        self._jobs = [(bundle_digest, job), (bundle_digest, replace(job, explain=not job.explain))]
        self._reuse = reuse
        self._file_names: dict[int | str, list[str]] = {}
        self._lock = FileLock(folder / f"{OUTPUT_MARKER}.lock", timeout=0)

    def __enter__(self) -> "Store":
        check_free(self.folder, (REPORT, SUMMARY, TABLE, PROGRESS, "episodes"))
        if not is_audit(self.folder):
            write_bytes(self.folder / OUTPUT_MARKER, b"")
        with writing(self.folder):
            try:
                self._lock.acquire()
            except Timeout as error:
                raise StageGuardError(
                    f"another audit is writing into {self.folder}; "
                    "wait until it ends, or choose another --out"
                ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def save(self, entry: Entry, result: Result) -> None:
        write_json(self._path(entry), to_stored(result, RESULT_VERSION), indent=None)

    def load(self, entry: Entry) -> Result | None:
        """None where there is no result yet, or only a damaged one."""
        lent = (each / "results" / name for each in self._reuse for name in self._names(entry))
        for path in (self._path(entry), *lent):
            with suppress(OSError, StageGuardError, *DAMAGED):
                return read_result(path).renamed(str(entry.id))
        return None

    def identity(self, entries: Iterable[Entry]) -> str:
        """The same for a rerun of this audit, and for no other audit."""
        return digest([self.folder.resolve(), [self._path(entry).name for entry in entries]])[:16]

    def _path(self, entry: Entry) -> Path:
        return self.folder / "results" / self._names(entry)[0]

    def _names(self, entry: Entry) -> list[str]:
        # Fixed at first use, before the audit: a file that grows meanwhile is audited again later.
        if entry.id not in self._file_names:
            # The entry's id would change with the other recordings that are audited with it.
            own, stamps = entry.episode.id, file_stamps(entry.episode.files)
            keys = (result_key(job, own, stamps) for job in self._jobs)
            self._file_names[entry.id] = [f"{file_stem(own)}.{key}.json" for key in keys]
        return self._file_names[entry.id]

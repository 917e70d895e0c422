"""Writes an audit's reports from its stored results, holding one result in memory at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path

from stageguard_ros.audit.auditor import Failure, Job
from stageguard_ros.audit.findings import Json, against_truth, findings
from stageguard_ros.audit.reports.earlier import keep_earlier
from stageguard_ros.audit.reports.pages import Feedback, episode_page, index_page
from stageguard_ros.audit.reports.table import to_csv
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.store import PROGRESS, REPORT, SUMMARY, TABLE, Store, file_stem
from stageguard_ros.audit.summary import summarise
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.label_checks import check_duration
from stageguard_ros.evaluation.cuts import as_recorded
from stageguard_ros.evaluation.metrics import Counts
from stageguard_ros.files.atomic import write_bytes, write_json
from stageguard_ros.recordings.catalogue import Catalogue, Entry
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.recordings.labels.source import name_in_files

AUDIT_VERSION = 1


@dataclass(frozen=True)
class ReportOptions:
    sources: Mapping[int | str, Source] = field(default_factory=dict)
    tolerance_s: float = 1.0
    mcap: bool = False
    parquet: bool = False
    comparison: str = ""  # The page of the comparison that this audit serves, for a link.


def write_reports(
    job: Job,
    catalogue: Catalogue,
    store: Store,
    failures: Mapping[int | str, Failure],
    options: ReportOptions,
) -> Json:
    """Returns the content of `audit.json`."""
    folder, entries, episodes = store.folder, catalogue.entries, []
    counts, failures, unwritten = Counts(), dict(failures), list[Json]()
    feedback = Feedback(store.identity(entries), {e.id: name_in_files(e) for e in entries})
    alone = len(entries) == 1 and not catalogue.missing
    keep_earlier(folder, entries)
    for entry, result in _results(entries, store):
        try:
            found, own = _scored(result, job, options.sources.get(entry.id), options.tolerance_s)
        except StageGuardError as error:
            failures[entry.id] = Failure(str(error))
            continue
        counts.update(own)
        stem, about = f"episodes/{file_stem(entry.id)}", {"id": entry.id, "path": str(entry.path)}
        page, index = (REPORT, "") if alone else (f"{stem}.html", f"../{REPORT}")
        episodes.append({**about, "page": page, **found})
        with nullcontext() if alone else _noting(folder / page, about, unwritten):
            write_bytes(folder / page, episode_page(episodes[-1], result, job, index, feedback))
        if options.mcap:
            from stageguard_ros.audit.reports.mcap_export import write_mcap

            with _noting(path := folder / f"{stem}.mcap", about, unwritten):
                write_mcap(path, result, job.task)
    audit = {
        "version": AUDIT_VERSION,
        "task": job.task.to_dict(),
        "model": str(job.model),
        "settings": {**asdict(job.monitor), "tolerance_s": options.tolerance_s},
        "summary": summarise(episodes, job.task, counts),
        "episodes": episodes,
        "errors": [
            {"id": entry.id, "path": str(entry.path), "error": failures[entry.id].error}
            for entry in entries
            if entry.id in failures
        ],
        "export_errors": unwritten,
        "missing": [entry.id for entry in catalogue.missing],
    }
    if not (alone and episodes):
        write_bytes(folder / REPORT, index_page(audit, feedback, options.comparison))
    write_bytes(folder / TABLE, to_csv(audit))
    write_json(folder / SUMMARY, audit)
    if options.parquet:  # Last, so that its failure costs no other report.
        from stageguard_ros.audit.reports.progress_export import write_progress

        write_progress(folder / PROGRESS, job.task, _results(entries, store))
    return audit


def _scored(
    result: Result, job: Job, source: Source | None, tolerance_s: float
) -> tuple[Json, Counts]:
    found = findings(result, job.task)
    if not source:
        return found, Counts()
    source = as_recorded(source, result.cut, result.duration_s)
    check_duration(source.truth.labels, found["duration_s"], 1 / job.monitor.rate_hz)
    scored, counts = against_truth(result, source, tolerance_s)
    return found | scored, counts


@contextmanager
def _noting(path: Path, about: Json, errors: list[Json]) -> Iterator[None]:
    """One recording's file that cannot be written must not cost the others their report."""
    try:
        yield
    except StageGuardError as error:
        errors.append(about | {"error": str(error)})
    except Exception as error:
        errors.append(about | {"error": f"cannot write {path}: unexpected {error!r}"})


def _results(entries: Sequence[Entry], store: Store) -> Iterator[tuple[Entry, Result]]:
    return ((entry, result) for entry in entries if (result := store.load(entry)))

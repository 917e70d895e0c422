"""The audit as a CSV table, with a row for each run."""

from collections.abc import Iterator

from stageguard_ros.audit.findings import Json
from stageguard_ros.evaluation.process_metrics import process_metrics
from stageguard_ros.files.spreadsheet import csv_bytes
from stageguard_ros.files.text import legible_data


def _rows(audit: Json) -> Iterator[Json]:
    for episode in audit["episodes"]:
        for run in episode["runs"]:
            yield {
                "episode": episode["id"],
                **{key: run[key] for key in ("run", "outcome", "stage", "regressions", "timeouts")},
                "start_s": run["start"],
                "end_s": run["end"],
                "stalls": len(run["stalls"]),
                "blind_s": round(sum(s["end"] - s["start"] for s in run["blind_spans"]), 3),
                **run["metrics"],
                **{f"seconds in {name}": s for name, s in run["stage_durations_s"].items()},
                "notes": "; ".join(episode["warnings"]),
                "path": episode["path"],
                "true_outcome": episode.get("true_outcome", ""),
                "cause": run["cause"],
                "cause_text": run["cause_text"],
                "cause_time_s": run["cause_time"],
            }
    for error in audit["errors"]:
        notes = {"notes": error["error"], "path": error["path"]}
        yield {"episode": error["id"], "outcome": "error", **notes}


def to_csv(audit: Json) -> bytes:
    columns = [
        *("episode", "run", "outcome", "stage", "start_s", "end_s"),
        *("regressions", "stalls", "timeouts", "blind_s", *process_metrics([])),
        *(f"seconds in {stage['stage']}" for stage in audit["summary"]["stages"]),
        *("notes", "path", "version", "true_outcome", "cause", "cause_text", "cause_time_s"),
    ]
    rows = (legible_data(row) | {"version": audit["version"]} for row in _rows(audit))
    return csv_bytes(columns, rows)

"""The labels file: a CSV with one row for each attempt at a stage."""

import difflib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.plan.labels import Label, Outcome, numbered
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.spreadsheet import csv_bytes, episode_key, read_rows, to_seconds

LABELS_VERSION = 1
RULE_DERIVED, MODEL_LABELLED = "rule-derived", "model-labelled"

_COLUMNS = ("episode", "stage", "start", "end")
WRITTEN_COLUMNS = (*_COLUMNS, "outcome", "source", "doubt", "version")


@dataclass(frozen=True)
class LabelRow:
    """A label with who or what made it, and why it may be wrong."""

    label: Label
    source: str
    doubt: str = ""

    def cells(self, episode: str) -> dict[str, object]:
        label = self.label
        times = round(label.start_s, 3), round(label.end_s, 3)
        notes = label.outcome.value, self.source, self.doubt, LABELS_VERSION
        return dict(zip(WRITTEN_COLUMNS, (episode, label.stage, *times, *notes), strict=True))


def write_labels(path: Path, episodes: Mapping[str, Sequence[LabelRow]]) -> None:
    cells = (row.cells(episode) for episode, rows in episodes.items() for row in rows)
    write_bytes(path, csv_bytes(WRITTEN_COLUMNS, cells))


def load_rows(path: Path, task: Task) -> dict[str, list[LabelRow]]:
    """Each labelled episode's rows, under the name or number that the file gives it."""
    labels: dict[str, list[LabelRow]] = defaultdict(list)
    groups = {stage.name for stage in task.walk() if stage.stages}
    with located(path):
        for line, row in read_rows(path, _COLUMNS, LABELS_VERSION, _check_header):
            with located(f"line {line}"):
                if row["stage"] not in groups:
                    notes = row.get("source") or path.name, row.get("doubt", "")
                    labels[episode_key(row["episode"])].append(LabelRow(_label(row, task), *notes))
        if not labels:
            raise StageGuardError("has no rows; add one for each attempt at a stage")
    return {episode: _numbered(task, rows) for episode, rows in labels.items()}


def _numbered(task: Task, rows: Sequence[LabelRow]) -> list[LabelRow]:
    labels = numbered(task, [row.label for row in rows])
    return [replace(row, label=label) for row, label in zip(rows, labels, strict=True)]


def _label(row: dict[str, str], task: Task) -> Label:
    task.index(row["stage"])
    start_s, end_s = (to_seconds(row[column], column) for column in ("start", "end"))
    if not 0 <= start_s <= end_s:
        raise StageGuardError(
            f"the row runs from {start_s:g} to {end_s:g}; give seconds from the episode's start, "
            "with the end after the start"
        )
    outcome = row.get("outcome", "").lower() or Outcome.DONE.value
    if outcome not in (known := [each.value for each in Outcome]):
        raise StageGuardError(f"the outcome is '{outcome}'; use {listing(known)}")
    return Label(row["stage"], start_s, end_s, Outcome(outcome))


def _check_header(header: list[str]) -> None:
    # Without its outcome a failed attempt would be learned as a success.
    close = difflib.get_close_matches("outcome", {*header} - {*WRITTEN_COLUMNS}, n=1)
    close += [name for name in header if name in ("result", "status", "success")]
    if "outcome" not in header and close:
        raise StageGuardError(f"has a column '{close[0]}'; name it 'outcome' or remove it")

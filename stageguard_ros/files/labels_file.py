"""The labels file: a CSV with one row for each attempt at a stage."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, brief, listing, located
from stageguard_ros.core.plan.labels import Label, Outcome, numbered
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.episode_names import ByEpisode, episode_cell
from stageguard_ros.files.spreadsheet import Layout, Row, at_line, csv_bytes, episode_of, read_rows
from stageguard_ros.files.times import DAY_FRACTION, to_seconds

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
    cells = (row.cells(episode_cell(name)) for name, rows in episodes.items() for row in rows)
    write_bytes(path, csv_bytes(WRITTEN_COLUMNS, cells))


def load_rows(path: Path, task: Task, episodes: Iterable[str] = ()) -> ByEpisode[list[LabelRow]]:
    """Each labelled episode's rows. `episodes` are the recordings' names."""
    labels: dict[str, list[LabelRow]] = defaultdict(list)
    groups = {stage.name for stage in task.walk() if stage.stages}
    layout = Layout(_COLUMNS, WRITTEN_COLUMNS, ("start", "end"), LABELS_VERSION, _check_header)
    with located(path):
        for line, row in read_rows(path, layout, episodes):
            with at_line(line):
                if row["stage"] not in groups:
                    notes = row.get("source") or path.name, row.get("doubt", "")
                    labels[episode_of(row)].append(LabelRow(_label(row, task), *notes))
        if not labels:
            raise StageGuardError("has no rows; add one for each attempt at a stage")
        last_s = max(row.label.end_s for rows in labels.values() for row in rows)
        if 0 < last_s < DAY_FRACTION:
            raise StageGuardError(
                f"its last time is {last_s:g}, which looks like a fraction of a day; "
                "in the spreadsheet, format the times as hh:mm:ss.000, or multiply them by 86400"
            )
    return ByEpisode({episode: _numbered(task, rows) for episode, rows in labels.items()})


def _numbered(task: Task, rows: Sequence[LabelRow]) -> list[LabelRow]:
    labels = numbered(task, [row.label for row in rows])
    return [replace(row, label=label) for row, label in zip(rows, labels, strict=True)]


def _label(row: Row, task: Task) -> Label:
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
        raise StageGuardError(
            f"has a column '{brief(close[0], 20)}'; name it 'outcome' or remove it"
        )

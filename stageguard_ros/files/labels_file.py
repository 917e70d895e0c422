"""The labels file: a CSV with one row for each attempt at a stage."""

from __future__ import annotations

import csv
import difflib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.fields import Fields, to_number
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.spreadsheet import csv_bytes, original
from stageguard_ros.files.text import read_text

LABELS_VERSION = 1
RULE_DERIVED, MODEL_LABELLED = "rule-derived", "model-labelled"

_COLUMNS = ("episode", "stage", "start", "end")
WRITTEN_COLUMNS = (*_COLUMNS, "outcome", "source", "doubt", "version")
_MAX_BYTES = 64 << 20
_HEADER_WITHIN_LINES = 20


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
        for line, row in _rows(read_text(path, _MAX_BYTES)):
            with located(f"line {line}"):
                version = row.get("version", "").replace(",", ".")
                Fields({"version": version}, "the row", ["version"]).require_version(LABELS_VERSION)
                if row["stage"] not in groups:
                    notes = row.get("source") or path.name, row.get("doubt", "")
                    labels[_episode_key(row["episode"])].append(LabelRow(_label(row, task), *notes))
        if not labels:
            raise StageGuardError("has no rows; add one for each attempt at a stage")
    return dict(labels)


def load_labels(path: Path, task: Task) -> dict[str, Truth]:
    truths = {}
    for episode, rows in load_rows(path, task).items():
        with located(f"{path}: episode {episode}"):
            truths[episode] = Truth(task, (row.label for row in rows))
    return truths


def _episode_key(text: str) -> str:
    if not text:
        raise StageGuardError("the episode is empty; fill it in on every row")
    number = re.fullmatch(r"([0-9]+)([.,]0+)?", text)
    return str(int(number[1])) if number else text


def _label(row: dict[str, str], task: Task) -> Label:
    task.index(row["stage"])
    start_s, end_s = (_seconds(row[column], column) for column in ("start", "end"))
    if not 0 <= start_s <= end_s:
        raise StageGuardError(
            f"the row runs from {start_s:g} to {end_s:g}; give seconds from the episode's start, "
            "with the end after the start"
        )
    outcome = row.get("outcome", "").lower() or Outcome.DONE.value
    if outcome not in (known := [each.value for each in Outcome]):
        raise StageGuardError(f"the outcome is '{outcome}'; use {listing(known)}")
    return Label(row["stage"], start_s, end_s, Outcome(outcome))


def _seconds(text: str, column: str) -> float:
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise StageGuardError(f"{column} is '{text}', which reads two ways; use a decimal point")
    return to_number(text.replace(",", "."), f"{column} (in seconds)")


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = text.split("\n")
    first, delimiter, header = _find_header(lines)
    body = io.StringIO("\n".join(lines[first + 1 :]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            line = first + 1 + reader.line_num
            cells = [original(" ".join(cell.split())) for cell in raw]
            if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise StageGuardError(
                    f"line {line} has more cells than the header; "
                    "write decimals with a point, and quote text that holds a comma"
                )
            yield line, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        line = first + 1 + reader.line_num
        raise StageGuardError(f"line {line} is not valid CSV ({error}); check quotes") from error


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"(_s| \(s\))$", "", cell.strip().lower()) for cell in cells]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:4096]], delimiter=delimiter, skipinitialspace=True)
            header = _names(next(cells, []))
            if set(_COLUMNS) <= set(header):
                _check_header(header)
                return number, delimiter, header
    raise StageGuardError(f"has no header; start it with {','.join(_COLUMNS)}")


def _check_header(header: list[str]) -> None:
    for column in (*_COLUMNS, "outcome"):
        if header.count(column) > 1:
            raise StageGuardError(f"has two '{column}' columns; remove one")
    # Without its outcome a failed attempt would be learned as a success.
    close = difflib.get_close_matches("outcome", header, n=1)
    close += [name for name in header if name in ("result", "status", "success")]
    if "outcome" not in header and close:
        raise StageGuardError(f"has a column '{close[0]}'; name it 'outcome' or remove it")

"""LeRobot's three ways of storing subtasks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.spans import Span, between_changes
from stageguard_ros.recordings.lerobot import LeRobotEpisode
from stageguard_ros.recordings.parquet import opened


def as_lerobot(entry: Entry) -> LeRobotEpisode:
    if not isinstance(entry.episode, LeRobotEpisode):
        raise StageGuardError("is not part of a LeRobot data set; choose another --labels")
    return entry.episode


def sarm_spans(entry: Entry, level: str) -> list[Span]:
    """List columns of the episode table. An end frame belongs to its subtask."""
    episode = as_lerobot(entry)
    # Older data sets have the sparse columns without a prefix.
    prefix = "" if level == "sparse" and "sparse_subtask_names" not in episode.row else f"{level}_"
    columns = [f"{prefix}subtask_{part}" for part in ("names", "start_frames", "end_frames")]
    if not all(column in episode.row for column in columns):
        raise StageGuardError(f"has no {level}_subtask_* columns; choose another --labels")
    cells = [episode.row[column] for column in columns]
    names, starts, ends = (cell if isinstance(cell, list) else [] for cell in cells)
    if not len(names) == len(starts) == len(ends) or None in (*names, *starts, *ends):
        raise StageGuardError(
            f"has incomplete {level} subtasks; annotate it again, or leave it out"
        )
    last = episode.length - 1
    following = [*starts[1:], np.inf]
    return [
        # Some annotators give one frame to both neighbours.
        Span((str(name),), start / episode.fps, min(end + 1, max(after, end), last) / episode.fps)
        for name, start, end, after in zip(names, starts, ends, following, strict=False)
    ]


def index_spans(entry: Entry) -> list[Span]:
    """A number on each frame. -1 marks a frame that has no subtask."""
    episode, path = as_lerobot(entry), entry.path / "meta" / "subtasks.parquet"
    try:
        with opened(path) as file:
            names = {row["subtask_index"]: _name(row) for row in file.read().to_pylist()}
    except (StageGuardError, KeyError) as error:
        raise StageGuardError(
            f"cannot read the subtasks' names from {path}; download it, or choose another --labels"
        ) from error
    changes = []
    for stamp_ns, cell in episode.rows("subtask_index"):
        number = cell[0] if isinstance(cell, list) else cell
        if number != -1 and number not in names:
            raise StageGuardError(f"has subtask_index {number}, which {path} lacks; correct one")
        changes.append((stamp_ns / NS_PER_S, names.get(number, "")))
    return between_changes(changes, changes[-1][0])


def _name(row: Mapping[str, Any]) -> str:
    return str(row["subtask"] if "subtask" in row else row["__index_level_0__"])


def language_spans(entry: Entry) -> list[Span]:
    """Rows of the style `subtask`, each holding until the next."""
    episode = as_lerobot(entry)
    if "language_persistent" not in episode.features:
        raise StageGuardError("has no language_persistent column; choose another --labels")
    stamps_ns, clock, rows = zip(*episode.rows("timestamp", "language_persistent"), strict=True)
    times_s = np.array(stamps_ns) / NS_PER_S
    said = {
        (row["timestamp"], row["content"] or "")
        for frame in rows
        for row in frame or ()
        if row["style"] == "subtask"
    }
    # These times are on the `timestamp` column's clock, which may drift from the frames.
    changes = [(float(np.interp(at, np.ravel(clock), times_s)), name) for at, name in sorted(said)]
    return between_changes(changes, float(times_s[-1]))

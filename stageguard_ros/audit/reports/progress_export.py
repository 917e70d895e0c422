"""Progress for each frame, as LeRobot's reward-weighted training reads it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stageguard_ros.audit.result import Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import State
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.files.atomic import atomic_file
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.lerobot import LeRobotEpisode

_SCHEMA = pa.schema(
    [(name, pa.int64()) for name in ("index", "episode_index", "frame_index")]
    + [(name, pa.float32()) for name in ("progress_sparse", "progress_dense")],
    metadata={"stageguard_version": "1"},
)


def check_exportable(entries: Sequence[Entry]) -> None:
    one_set = len({entry.path for entry in entries}) == 1
    if one_set and not isinstance(first := entries[0].episode, LeRobotEpisode):
        first.streams()  # Raises the real cause, if it is a data set that cannot be read.
    if not one_set or not all(isinstance(entry.episode, LeRobotEpisode) for entry in entries):
        raise StageGuardError(
            "--parquet refers to the frames of one LeRobot data set; audit one, or leave it out"
        )


def write_progress(path: Path, task: Task, results: Iterable[tuple[Entry, Result]]) -> None:
    """Dense progress weighs the leaves equally, and sparse progress the top-level stages."""
    leaves = [sum(not each.stages for each in stage.walk()) for stage in task.stages]
    dense_marks = np.cumsum([0, *leaves]) / sum(leaves)
    sparse_marks = np.linspace(0, 1, len(dense_marks))
    # Arrow itself opens only paths that are UTF-8.
    with (
        atomic_file(path) as partial,
        partial.open("wb") as stream,
        pq.ParquetWriter(stream, _SCHEMA) as writer,
    ):
        for entry, result in results:
            assert isinstance(entry.episode, LeRobotEpisode)
            stamps_ns, index, frame = np.array(list(entry.episode.rows("index", "frame_index"))).T
            # NaN where the monitor could not tell, which LeRobot takes as "no estimate".
            curve = [
                np.nan if status.state is State.UNKNOWN else status.task_progress
                for status in result.statuses
            ]
            dense = np.interp(stamps_ns / NS_PER_S, [s.time_s for s in result.statuses], curve)
            dense[stamps_ns / NS_PER_S > result.known_until_s] = np.nan
            sparse = np.interp(dense, dense_marks, sparse_marks)
            columns = [index, np.full_like(index, entry.episode.id), frame, sparse, dense]
            writer.write_table(pa.table(columns, names=_SCHEMA.names).cast(_SCHEMA))

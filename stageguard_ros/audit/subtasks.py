"""The subtask of each frame of a data set's episode, from what the monitor made of it."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from stageguard_ros.audit.auditor import Failure, Job
from stageguard_ros.audit.fleet import audit_all
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.store import Store
from stageguard_ros.core.events import Kind, State, Status, Transition
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.lerobot import as_lerobot
from stageguard_ros.recordings.labels.lerobot_copy import Subtasks

_log = logging.getLogger(__name__)


def find_subtasks(
    job: Job, entries: Sequence[Entry], bundle_digest: str
) -> tuple[dict[int, Subtasks], dict[int | str, Failure]]:
    """Audits the episodes of one LeRobot data set, and gives the outcomes by their numbers."""
    found = {}
    with (
        tempfile.TemporaryDirectory(prefix="stageguard-") as folder,
        Store(Path(folder), job, bundle_digest) as store,
    ):
        failures = audit_all(job, entries, store)
        for entry in entries:
            if result := store.load(entry):
                for warning in result.warnings:
                    _log.warning("Warning for %s: %s", entry.id, warning)
                episode = as_lerobot(entry)
                times_s = [stamp_ns / NS_PER_S for (stamp_ns,) in episode.rows()]
                found[episode.id] = subtasks_of(job.task, result, times_s)
    return found, failures


def subtasks_of(task: Task, result: Result, times_s: Sequence[float]) -> Subtasks:
    texts = np.full(len(times_s), "", object)
    for run, statuses in groupby(result.statuses, lambda status: status.episode_id):
        moves = _confirmed_moves([each for each in result.transitions if each.episode_id == run])
        for stage, start_s, end_s in _attempts(list(statuses), moves):
            start, end = np.searchsorted(times_s, [start_s, end_s])
            texts[start:end] = task.leaves[task.index(stage)].instruction
    said_s = [status.time_s for status in result.statuses]
    latest = (np.searchsorted(said_s, times_s, side="right") - 1).clip(0)
    seen = [
        result.statuses[index].state is not State.UNKNOWN and time_s <= result.known_until_s
        for index, time_s in zip(latest, times_s, strict=True)
    ]
    return Subtasks(texts.tolist(), seen)


def _confirmed_moves(events: Sequence[Transition]) -> list[Transition]:
    """A run's advances and regresses, up to the last advance that was never taken back.

    After that, the robot may have failed or the monitor may have lost track. And whoever reads
    subtasks takes the last one to be complete.
    """
    moves = [event for event in events if event.kind in (Kind.ADVANCE, Kind.REGRESS)]
    end = len(moves)
    undone: set[str] = set()
    while end and (moves[end - 1].kind is Kind.REGRESS or undone):
        end -= 1
        (undone.add if moves[end].kind is Kind.REGRESS else undone.discard)(moves[end].leaf)
    return moves[:end]


def _attempts(
    statuses: Sequence[Status], moves: Sequence[Transition]
) -> Iterator[tuple[str, float, float]]:
    """Where the order is free, only the advance that ends an attempt tells which stage it was."""
    start_s, active = statuses[0].time_s, statuses[0].stage
    for move in moves:
        if stage := move.stage if move.kind is Kind.ADVANCE else active:
            yield stage, start_s, move.time_s
        start_s, active = move.time_s, move.active_stage

"""Pairs episodes with their labels and streams, before any slow work starts."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import TrueRun, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.cache import digest, file_stamps
from stageguard_ros.files.outcomes_file import load_outcomes
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.recordings.rig import Rig

_OVERRUN_S = 1.0
_FINGERPRINT_BYTES = 1 << 16

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """An episode with its labels, which may be none if the `outcome` of its run is given."""

    entry: Entry
    truth: Truth
    outcome: TrueRun | None = None

    @property
    def true_run(self) -> TrueRun:
        return self.outcome or TrueRun(self.truth.cursor(math.inf).stage is None)

    @property
    def stamps(self) -> list[object]:
        return [self.entry.episode.id, *file_stamps(self.entry.episode.files)]

    @property
    def fingerprint(self) -> str:
        """It survives copying and renaming. Episodes that share files differ by their number."""
        episode, parts = self.entry.episode, []
        for path in episode.files:
            with path.open("rb") as stream:
                size = stream.seek(0, os.SEEK_END)
                stream.seek(size // 2)
                parts.append(digest(size, [stream.read(_FINGERPRINT_BYTES)]))
        return digest([sorted(parts), isinstance(episode.id, int) and episode.id])[:16]

    @property
    def completed(self) -> set[str]:
        return {change.stage for change in self.truth.transitions if change.kind is Kind.ADVANCE}

    def check_duration(self, duration_s: float) -> None:
        if (last_s := self.truth.labels[-1].end_s) > duration_s + _OVERRUN_S:
            raise StageGuardError(
                f"a label ends at {last_s:g}, but the recording lasts {duration_s:.1f} s; "
                "give times in seconds from the episode's start, not in frames"
            )


@dataclass(frozen=True)
class LabelledData:
    sources: tuple[Source, ...]
    rig: Rig

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(dict.fromkeys(source.truth.task for source in self.sources))

    def name_of(self, source: Source) -> int | str:
        entry, several = source.entry, len(self.tasks) > 1
        return f"{source.truth.task.name}/{entry.id}" if several else entry.id

    def of_task(self, task: Task) -> list[Source]:
        return [source for source in self.sources if source.truth.task == task]

    def split(self, share: float) -> tuple[LabelledData, LabelledData]:
        """Episodes to learn from, and a share of each task's held out, evenly spread among them."""
        held: list[Source] = []
        for task in self.tasks:
            sources = self.of_task(task)
            count = min(round(share * len(sources)), len(sources) - 1)
            chosen = [sources[(2 * n + 1) * len(sources) // (2 * count)] for n in range(count)]
            if not _never_completed(task, [s for s in sources if s not in chosen]):
                held += chosen
        kept = tuple(source for source in self.sources if source not in held)
        return replace(self, sources=kept), replace(self, sources=tuple(held))


def _never_completed(task: Task, sources: Sequence[Source]) -> list[str]:
    return [s.name for s in task.leaves if not any(s.name in each.completed for each in sources)]


def find_sources(
    entries: Sequence[Entry], task: Task, labels: str, outcomes: Path | None, every: bool
) -> list[Source]:
    """The entries that have labels or an outcome. With `every`, all must."""
    rows = LabelSource(labels, task) if labels else None
    runs = load_outcomes(outcomes, task) if outcomes else {}
    found = [(entry, rows and rows.find(entry), entry.look_up(runs)) for entry in entries]
    missing = [entry.id for entry, truth, run in found if not (truth or run)]
    lack = " or ".join(what for what, its in (("labels", rows), ("outcome", runs)) if its)
    known = [*(rows.episodes if rows else ()), *runs]
    if outcomes and not any(run for _, _, run in found):
        lack, missing, known = "outcome", [entry.id for entry in entries], [*runs]
    if missing and (every or len(missing) == len(entries)):
        rest = f", nor has {listing(missing[1:])}" if missing[1:] else ""
        others = f" (the file labels the episodes {listing(known)})" if known else ""
        raise StageGuardError(
            f"episode {missing[0]}: has no {lack}{rest}{others}; "
            "add it under its name or number, or leave it out with --episodes"
        )
    if missing:
        _log.warning("Not scored, as they have no %s: %s", lack, listing(missing))
    return [Source(e, truth or Truth(task, ()), run) for e, truth, run in found if truth or run]


def gather(sources: Sequence[Source], robot: Robot, use_joints: bool = True) -> LabelledData:
    data = LabelledData(tuple(sources), Rig.of(sources[0].entry, robot, use_joints))
    for source in sources:
        with located(f"episode {source.entry.id}"):
            data.rig.select(source.entry.episode)
    if len({task.name for task in data.tasks}) < len(data.tasks):
        raise StageGuardError("two different tasks have one name; rename one")
    joints = tuple(JointSpec(name, 0, 0, 1, name in robot.grippers) for name in data.rig.joints)
    for task in data.tasks:
        task.check_conditions(InputSpec(data.rig.cameras, joints))
    check_completed(data)
    return data


def check_completed(data: LabelledData) -> None:
    for task in data.tasks:
        if never := _never_completed(task, data.of_task(task)):
            raise StageGuardError(
                f"no chosen episode completes {listing(never)}; label one that does"
            )

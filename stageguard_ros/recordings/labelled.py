"""Pairs episodes with their labels and streams, before any slow work starts."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError, brief, listing, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.label_checks import OVERRUN_S, check_duration
from stageguard_ros.core.plan.labels import Mark, TrueRun, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.cache import digest, file_stamps
from stageguard_ros.files.episode_names import ByEpisode, check_names_differ
from stageguard_ros.files.outcomes_file import Outcomes, load_outcomes
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.recordings.rig import Rig

_FINGERPRINT_BYTES = 1 << 16

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """An episode with its labels, or else with feedback: its run's `outcome`, or `marks`."""

    entry: Entry
    truth: Truth
    outcome: TrueRun | None = None
    marks: tuple[Mark, ...] = ()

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
        if not self.truth.labels:
            whole = self.truth.task.leaves if self.outcome and self.outcome.succeeded else ()
            return {each.name for each in whole} | {m.stage for m in self.marks if m.is_done}
        return {change.stage for change in self.truth.transitions if change.kind is Kind.ADVANCE}

    def check_duration(self, duration_s: float) -> None:
        check_duration(self.truth.labels, duration_s)
        if (last_s := max((m.time_s or 0 for m in self.marks), default=0)) > duration_s + OVERRUN_S:
            raise StageGuardError(
                f"an event is marked at {last_s:g} s, but the recording lasts {duration_s:.1f} s; "
                "use the outcomes file of these recordings"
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
        """Episodes to learn from, and a share of each task's labelled ones, evenly spread."""
        held: list[Source] = []
        for task in self.tasks:
            sources = [source for source in self.of_task(task) if source.truth.labels]
            chosen = evenly_spread(sources, min(round(share * len(sources)), len(sources) - 1))
            if not never_completed(task, [s for s in sources if s not in chosen]):
                held += chosen
        return self.without(held), replace(self, sources=tuple(held))

    def without(self, left_out: Sequence[Source]) -> LabelledData:
        return replace(self, sources=tuple(s for s in self.sources if s not in left_out))


def evenly_spread(sources: Sequence[Source], count: int) -> list[Source]:
    return [sources[(2 * n + 1) * len(sources) // (2 * count)] for n in range(count)]


def never_completed(task: Task, sources: Sequence[Source]) -> list[str]:
    return [s.name for s in task.leaves if not any(s.name in each.completed for each in sources)]


def find_sources(
    entries: Sequence[Entry],
    task: Task,
    labels: str,
    outcomes: Path | None,
    every: bool,
    marks_count: bool = False,
) -> list[Source]:
    """The entries that have labels, an outcome, or if they count, marks. With `every`, all must."""
    names = [str(entry.id) for entry in entries]
    rows = LabelSource(labels, task, entries) if labels else None
    given = load_outcomes(outcomes, task, episodes=names) if outcomes else Outcomes()
    runs = ByEpisode({**(given.marks if marks_count else {}), **given.runs})
    if outcomes and not runs:
        raise StageGuardError(f"{outcomes} only marks events; add each run's outcome")
    found = [(entry, rows and rows.find(entry), entry.look_up(runs)) for entry in entries]
    missing = [entry.id for entry, truth, run in found if not (truth or run)]
    lack = " or ".join(what for what, its in (("labels", rows), ("outcome", runs)) if its)
    known = [*(rows.episodes if rows else ()), *runs]
    in_files = ByEpisode(dict.fromkeys(known))
    check_names_differ(name for name in names if name in in_files)
    if outcomes and not any(run for _, _, run in found):
        lack, missing, known = "outcome", [entry.id for entry in entries], [*runs]
    if missing and (every or len(missing) == len(entries)):
        rest = f", nor has {listing(missing[1:])}" if missing[1:] else ""
        others = f" (the file labels the episodes {brief(listing(known), 400)})" if known else ""
        raise StageGuardError(
            f"episode {missing[0]}: has no {lack}{rest}{others}; "
            "add it under its name or number, or leave it out with --episodes"
        )
    if missing:
        _log.warning("Left out, as they have no %s: %s", lack, listing(missing))
    return [
        Source(
            e, truth or Truth(task, ()), e.look_up(given.runs), (*(e.look_up(given.marks) or ()),)
        )
        for e, truth, run in found
        if truth or run
    ]


def gather(sources: Sequence[Source], rig: Rig) -> LabelledData:
    data = LabelledData(tuple(sources), rig)
    for task in data.tasks:
        rig.check_conditions(task)
    for source in sources:
        with located(f"episode {source.entry.id}"):
            rig.select(source.entry.episode)
            rig.check(source.truth.task, source.entry.episode)
    if len({task.name for task in data.tasks}) < len(data.tasks):
        raise StageGuardError("two different tasks have one name; rename one")
    check_completed(data)
    return data


def check_completed(data: LabelledData, among: Sequence[Source] | None = None) -> None:
    for task in data.tasks:
        own = [source for source in data.of_task(task) if among is None or source in among]
        if never := never_completed(task, own):
            raise StageGuardError(
                f"no chosen episode completes {listing(never)}; "
                "add one that does, with labels or as a success"
            )

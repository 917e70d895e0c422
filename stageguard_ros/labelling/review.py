"""From recordings to what a person checks: labels, units and frames."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.audit.result import Still
from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.errors import located
from stageguard_ros.core.plan.label_checks import check_duration
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.files.episode_names import check_names_differ, episode_cell
from stageguard_ros.files.labels_file import MODEL_LABELLED, RULE_DERIVED, LabelRow
from stageguard_ros.files.progress import progress
from stageguard_ros.labelling.proposals.features import Appearance
from stageguard_ros.labelling.proposals.proposers import FromMonitor, FromRecordings, Proposer, Rows
from stageguard_ros.labelling.signals import Signals, read_signals, with_joints_on_one_turn
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import Unit, cut
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime.bundle import Bundle

PROPOSED = (RULE_DERIVED, MODEL_LABELLED)  # Any other source stands for a person.

_STILL_SPACING_S = 0.19
_STILLS_IN_ALL = 6000  # For each camera. It keeps the page to some tens of megabytes.
_FEWEST_STILLS = 40

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Review:
    """What the page shows of one episode. `given` says that `--labels` had rows for it."""

    entry: Entry
    rows: Sequence[LabelRow]
    units: Sequence[Unit]
    stills: Sequence[Still]
    given: bool = False

    @property
    def id(self) -> str:
        return str(self.entry.id)

    @property
    def name(self) -> str:
        """What the labels file calls it."""
        return episode_cell(self.id)

    @property
    def duration_s(self) -> float:
        return max(unit.end_s for unit in self.units)

    @property
    def is_corrected(self) -> bool:
        """Whether a person has corrected, confirmed or written any of its rows."""
        return any(row.source not in PROPOSED for row in self.rows)

    def with_rows(self, rows: Sequence[LabelRow]) -> Review:
        """Raises if they run past the recording."""
        with located(f"episode {self.id}"):
            check_duration((row.label for row in rows), self.duration_s)
        return replace(self, rows=rows)


def review(
    entries: Sequence[Entry],
    task: Task,
    robot: Robot,
    grippers: Sequence[str],
    known: LabelSource | None,
    bundle: Bundle | None = None,
) -> tuple[list[Review], Proposer]:
    """Each episode with the rows that are `known`, if any, and what proposes the rest."""
    check_names_differ(str(entry.id) for entry in entries)
    given = [known.rows(entry) if known else [] for entry in entries]
    rig = rig_for(bundle, robot) if bundle else Rig.of(entries[0], robot)
    most = max(_FEWEST_STILLS, _STILLS_IN_ALL // len(entries))
    read = [
        _read(rig, entry, grippers, most)
        for entry in progress(entries, desc="Reading", unit="episode")
    ]
    signals = with_joints_on_one_turn([each for _, each, _ in read], rig)
    tracks = measure_tracks(signals, rig.robot)
    units = [[unit for arm in arms for unit in cut(arm)] for arms in tracks]
    reviews = [
        Review(entry, [], its, stills.all(), bool(rows)).with_rows(rows)
        for entry, rows, its, (*_, stills) in zip(entries, given, units, read, strict=True)
    ]
    if bundle:
        return reviews, FromMonitor(bundle, task, rig, entries)
    by_id = {r.id: (seen, its) for r, (seen, *_), its in zip(reviews, read, signals, strict=True)}
    return reviews, FromRecordings(task, by_id, tracks)


def with_proposals(reviews: Sequence[Review], proposer: Proposer) -> list[Review]:
    """Episodes that have no rows get them, and take each other's places in the proposer's order."""
    blank = {each.id: each for each in reviews if not each.rows}
    proposals = proposer(checked_rows(reviews)) if blank else {}
    filled = (
        replace(blank[name], rows=proposals.get(name, []))
        for name in dict.fromkeys([*proposals, *blank])
        if name in blank
    )
    return [each if each.rows else next(filled) for each in reviews]


def checked_rows(reviews: Iterable[Review]) -> Rows:
    return {r.id: r.rows for r in reviews if r.rows and (r.given or r.is_corrected)}


def file_rows(reviews: Iterable[Review], others: Rows) -> Rows:
    """What the labels file holds. `others` are its episodes that are not under review."""
    kept = {episode_cell(name): rows for name, rows in others.items()}
    return {each.name: each.rows for each in reviews} | kept


def _read(
    rig: Rig, entry: Entry, grippers: Sequence[str], most: int
) -> tuple[Appearance, Signals, Stills]:
    appearance, stills = Appearance(), Stills(_STILL_SPACING_S, most)

    def visit(seen: Observation) -> None:
        appearance.offer(seen)
        stills.offer(seen.time_s, seen.frames)

    with located(f"episode {entry.id}"):
        signals = read_signals(rig, entry.episode, grippers, visit)
    for warning in entry.episode.warnings:
        _log.warning("Episode %s: %s", entry.id, warning)
    return appearance, signals, stills

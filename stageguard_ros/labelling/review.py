"""From recordings to what a person checks: labels, units and frames."""

import logging
from collections.abc import Sequence

from tqdm import tqdm

from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.errors import located
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.page import Review
from stageguard_ros.labelling.proposal import propose
from stageguard_ros.labelling.signals import Signals, read_signals
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import cut
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.labels.source import LabelSource
from stageguard_ros.recordings.rig import Rig

_STILL_SPACING_S = 0.19
_STILLS_IN_ALL = 6000  # For each camera. It keeps the page to some tens of megabytes.
_FEWEST_STILLS = 40

_log = logging.getLogger(__name__)


def review(
    entries: Sequence[Entry],
    task: Task,
    robot: Robot,
    grippers: Sequence[str],
    known: LabelSource | None,
) -> list[Review]:
    given = [known.rows(entry) if known else [] for entry in entries]
    rig, most = Rig.of(entries[0], robot), max(_FEWEST_STILLS, _STILLS_IN_ALL // len(entries))
    read = [
        _read(rig, entry, grippers, most) for entry in tqdm(entries, desc="Reading", unit="episode")
    ]
    tracks = measure_tracks([signals for signals, _ in read], rig.robot)
    if not all(given) and all(track.opening is None for track in tracks[0]):
        _log.warning("No gripper was found, so boundaries rest on motion alone; see --gripper")
    units = [[unit for arm in arms for unit in cut(arm)] for arms in tracks]
    episodes = zip(entries, given, propose(task, tracks), units, read, strict=True)
    return [
        Review(str(entry.id), rows or proposed, its, stills.all())
        for entry, rows, proposed, its, (_, stills) in episodes
    ]


def _read(rig: Rig, entry: Entry, grippers: Sequence[str], most: int) -> tuple[Signals, Stills]:
    stills = Stills(_STILL_SPACING_S, most)
    with located(f"episode {entry.id}"):
        signals = read_signals(
            rig, entry.episode, grippers, lambda seen: stills.offer(seen.time_s, seen.frames)
        )
    for warning in entry.episode.warnings:
        _log.warning("Episode %s: %s", entry.id, warning)
    return signals, stills

"""Recordings for the API: as steps, and audited. It needs the `recordings` extra."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from stageguard_ros.audit.auditor import Auditor, Failure, Job
from stageguard_ros.audit.findings import findings
from stageguard_ros.audit.result import Result
from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.embedding.results import Audit, Run, Step, transition_of
from stageguard_ros.recordings.catalogue import Catalogue, Entry, find_episodes
from stageguard_ros.recordings.rig import Rig

_log = logging.getLogger(__name__)


def read_steps(path: str, episode: str, rig: Rig, monitor: Monitor) -> Iterator[Step]:
    """Raises at once, not at the first step, if the recording does not fit."""
    entry, *others = _find(path, episode, rig.own).entries
    if others:
        ids = listing(each.id for each in (entry, *others))
        raise StageGuardError(f"{path} holds the episodes {ids}; choose one with episode=")
    samples = rig.samples(entry.episode)
    # Under the robot's own names and unconverted, as its control loop would pass them.
    sources = [rig.robot.source_of(joint) for joint in rig.joints]
    settings = monitor.settings
    aligner = Aligner(rig.cameras, sources, Robot(), settings.rate_hz, settings.stale_s)

    known = len(entry.episode.warnings)
    _warn(entry, entry.episode.warnings)

    def steps() -> Iterator[Step]:
        for sample in samples:
            aligner.add(sample)
            if (seen := aligner.poll(monitor.wants_second_look())) and not seen.problem:
                with located(f"{path} at {seen.time_s:.1f} s"):
                    images = {frame.camera: frame.load() for frame in seen.frames}
                yield Step(images, dict(seen.joints), seen.time_s)
        _warn(entry, entry.episode.warnings[known:])

    return steps()


def audit_episodes(path: str, episodes: str, job: Job) -> Audit:
    catalogue = _find(path, episodes, job.robot)
    runs: list[Run] = []
    errors = {entry.id: "its files are missing" for entry in catalogue.missing}
    with closing(Auditor(job)) as auditor:
        for entry in catalogue.entries:
            result = auditor.audit(entry, lambda _: None)
            if isinstance(result, Failure):
                errors[entry.id] = result.error
                continue
            runs += _runs(entry.id, result, job.task)
            _warn(entry, result.warnings)
    problems = [f"episode {name}: {error}" for name, error in errors.items()]
    if not runs:
        raise StageGuardError(problems[-1])
    for problem in problems:
        _log.warning("Left out %s", problem)
    return Audit(tuple(runs), errors)


def _warn(entry: Entry, warnings: Iterable[str]) -> None:
    for warning in warnings:
        _log.warning("Episode %s: %s", entry.id, warning)


def _find(path: str, episodes: str, robot: Robot) -> Catalogue:
    if not path:
        raise StageGuardError("no recording was named; give a bag, a video or a data set")
    return find_episodes([Path(path).expanduser()], episodes, robot.recordings)


def _runs(episode: int | str, result: Result, task: Task) -> Iterator[Run]:
    found = findings(result, task)
    numbered = [*zip(found["transitions"], map(transition_of, result.transitions), strict=True)]
    for run in found["runs"]:
        its = tuple(transition for row, transition in numbered if row["run"] == run["run"])
        verdict = run["outcome"], run["stage"], run["cause"] or ""
        yield Run(episode, *verdict, run["start"], run["end"], its)

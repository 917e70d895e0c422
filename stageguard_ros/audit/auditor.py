"""Runs the monitor over one episode."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.audit.diagnoses import Diagnoses
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.stills import Stills
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Status, Transition
from stageguard_ros.core.explanations import is_about_the_scene, wording_of
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.cuts import cut_of
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.done_frames import read_done_frames
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.monitor_factory import MonitorFactory

CRASHED = "its worker died each time; it may be out of memory, or the file may crash a decoder"

_loaded: list[tuple[Job, Auditor]] = []  # In a worker, which gets many episodes.


@dataclass(frozen=True)
class Job:
    """All that an audit's results depend on, besides the recordings."""

    model: Path
    task: Task
    robot: Robot
    monitor: MonitorSettings
    backend: BackendSettings
    keep_stills: bool
    explain: bool


@dataclass(frozen=True)
class Failure:
    """Why an episode has no result."""

    error: str


class Auditor:
    """Loads the student once, for any number of episodes."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._factory = MonitorFactory(job.model, job.task, job.robot, job.backend)
        bundle = self._factory.bundle
        self._rig = rig_for(bundle, job.robot)
        self._explainer = Explainer(bundle, job.backend)
        self._done_frames = read_done_frames(bundle)

    def close(self) -> None:
        self._factory.student.close()

    def audit(self, entry: Entry, tick: Callable[[float], None]) -> Result | Failure:
        """`tick` hears how many seconds of the recording have been judged."""
        try:
            return self._audit(entry, tick)
        except (StageGuardError, OSError) as error:
            return Failure(str(error))
        except Exception as error:  # One odd file must not cost a fleet its night.
            return Failure(f"unexpected {error!r}; `stageguard inspect` may show the cause")

    def _audit(self, entry: Entry, tick: Callable[[float], None]) -> Result:
        job, episode = self._job, entry.episode
        self._rig.check(job.task, episode)
        monitor = self._factory.create(job.monitor)
        monitor.start_episode(str(entry.id), origin_ns=0)
        statuses: list[Status] = []
        transitions: list[Transition] = []
        stills, decided, wordings = Stills(), False, {}
        diagnoses = Diagnoses(stills if job.keep_stills else None, self._done_frames)
        for update in monitor.run(self._rig.samples(episode)):
            statuses.append(update.status)
            transitions += update.transitions
            decided |= update.decided
            for event in filter(is_about_the_scene, update.transitions):
                if job.explain and update.view:
                    instruction = wording_of(event, update.checkpoint.task)
                    wordings[event.id] = self._explainer.generate(update.view, instruction)
            diagnoses.hear(update)
            if job.keep_stills:
                stills.offer(update.status.time_s, update.frames, bool(update.transitions))
            tick(update.status.time_s)
        diagnoses.end_run()
        if not decided:
            causes = [status.reason for status in statuses[-1:]] + episode.warnings
            raise StageGuardError(
                f"no moment could be judged: {'; '.join(causes) or 'its streams never overlap'}"
            )
        return Result(
            episode.start_ns,
            tuple(statuses),
            tuple(transitions),
            stills.all(),
            (*monitor.warnings, *episode.warnings),
            self._factory.student.backend.description,
            wordings,
            diagnoses.last,
            diagnoses.done_stills,
            cut_of(episode),
        )


def audit_in_worker(
    job: Job, entry: Entry, tick: Callable[[float], None] = lambda _: None
) -> Result | Failure:
    """Raises if the student cannot be loaded, since that is no recording's fault."""
    if not _loaded or _loaded[0][0] != job:
        try:
            _loaded[:] = [(job, Auditor(job))]
        except StageGuardError:
            raise
        except Exception as error:
            raise StageGuardError(f"cannot load the student: {error!r}") from error
    return _loaded[0][1].audit(entry, tick)

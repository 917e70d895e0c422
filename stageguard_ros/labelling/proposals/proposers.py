"""Which source of proposals serves, given what has been checked so far."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from stageguard_ros.core.errors import listing, located
from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.files.labels_file import LabelRow
from stageguard_ros.files.progress import progress
from stageguard_ros.labelling.proposals import few_shot, monitored, rules
from stageguard_ros.labelling.proposals.features import Appearance, Features, measure_features
from stageguard_ros.labelling.signals import Signals
from stageguard_ros.labelling.tracks import Track
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

Rows = Mapping[str, Sequence[LabelRow]]
# From the checked episodes to rows for the others, in the order in which to check them.
# Both are keyed by the episode's id as text.
Proposer = Callable[[Rows], Mapping[str, list[LabelRow]]]

_log = logging.getLogger(__name__)


class FromRecordings:
    """By example once the checked episodes complete every stage, and by rule until then."""

    def __init__(
        self,
        task: Task,
        read: Mapping[str, tuple[Appearance, Signals]],
        tracks: Sequence[Sequence[Track]],
    ) -> None:
        self._task = task
        self._read = read
        self._tracks = tracks

    @cached_property
    def _features(self) -> dict[str, Features]:
        return dict(zip(self._read, measure_features([*self._read.values()]), strict=True))

    def __call__(self, checked: Rows) -> dict[str, list[LabelRow]]:
        task = self._task
        truths = {name: Truth(task, (row.label for row in its)) for name, its in checked.items()}
        labels = [label for truth in truths.values() for label in truth.labels]
        done = {label.stage for label in labels if label.outcome is Outcome.DONE}
        if not (never := [stage.name for stage in task.leaves if stage.name not in done]):
            return few_shot.propose(task, self._features, truths)
        if checked:
            _log.warning(
                "No labelled run completes %s, so the rest are proposed by rule", listing(never)
            )
        if all(track.opening is None for track in self._tracks[0]):
            _log.warning(
                "No gripper was found, so boundaries rest on motion alone; "
                "correct one to three runs and propose again from those, or see --gripper"
            )
        proposals = zip(self._read, rules.propose(task, self._tracks), strict=True)
        return {name: rows for name, rows in proposals if name not in checked}


class FromMonitor:
    """The monitor runs once over each episode, and does not learn from corrections."""

    def __init__(self, bundle: Bundle, task: Task, rig: Rig, entries: Sequence[Entry]) -> None:
        settings, rated = replace(RECORDED, repeat=False), {}
        with closing(BundleStudent(bundle)) as student:
            for warning in student.check(task):
                _log.warning("Warning: %s", warning)
            for entry in progress(entries, desc="Monitoring", unit="episode"):
                with located(f"episode {entry.id}"):
                    rig.check(task, entry.episode)
                    trace = Trace.record(
                        student, task, rig.watch(entry.episode, settings), settings
                    )
                rated[str(entry.id)] = monitored.rate(task, trace.replay(student.thresholds))
        self._rows = monitored.propose(rated)

    def __call__(self, checked: Rows) -> dict[str, list[LabelRow]]:
        return {name: rows for name, rows in self._rows.items() if name not in checked}

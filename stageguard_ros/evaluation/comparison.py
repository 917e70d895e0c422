"""Runs the student and the baselines over the same labelled episodes, one task at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tqdm import tqdm

from stageguard_ros.core.plan.labels import Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.assessment import Assessment, other_task
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import IMAGELESS, TITLES, BaselineSettings
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Contender, StudentContender
from stageguard_ros.evaluation.probes.suite import Probe, Trial
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime.manifest import Manifest

STUDENT = "Student"


@dataclass(frozen=True)
class Comparison:
    """The baselines learn from `training`. Those that see images are too slow to be probed."""

    manifest: Manifest
    test: LabelledData
    training: LabelledData
    baselines: Sequence[str]
    probes: Sequence[Probe]
    peers: BaselineSettings
    tolerance_s: float
    rate_hz: float

    def run(self, student: StudentContender) -> dict[str, Assessment]:
        names = [STUDENT, *(TITLES[name] for name in self.baselines)]
        assessments = {name: Assessment(self.tolerance_s) for name in names}
        roster, side = Registry(self.peers, student.spec), self.manifest.image_size
        light = [name for name in self.baselines if name in IMAGELESS]
        heavy = [name for name in self.baselines if name not in IMAGELESS]
        for task in self.test.tasks:
            contenders = {STUDENT: student, **self._fit(roster, light, task, side)}
            self._assess(contenders, assessments, task, side, self.probes)
            if peers := self._fit(roster, heavy, task, self.peers.peer_side):
                self._assess(peers, assessments, task, self.peers.peer_side, ())
        return assessments

    def _read(self, source: Source, side: int) -> Clip:
        return Clip.read(self.test.rig, source.entry, source.truth, side, self.rate_hz)

    def _fit(
        self, roster: Registry, names: Sequence[str], task: Task, side: int
    ) -> dict[str, Contender]:
        clips = [self._read(each, side) for each in self.training.of_task(task)] if names else []
        return {TITLES[name]: roster.fit(name, clips) for name in names}

    def _assess(
        self,
        contenders: dict[str, Contender],
        assessments: dict[str, Assessment],
        task: Task,
        side: int,
        probes: Sequence[Probe],
    ) -> None:
        sources = self.test.of_task(task)
        clean = next(filter(_is_clean, (*sources, *self.training.of_task(task))), None)
        success = self._read(clean, side) if clean and probes else None
        for number, source in enumerate(tqdm(sources, desc=task.name, unit="episode")):
            clip, other = self._read(source, side), other_task(task, self.manifest.tasks, number)
            label = f"{task.name}/{clip.id}" if len(self.test.tasks) > 1 else str(clip.id)
            for name, contender in contenders.items():
                plain = assessments[name].score(contender, clip, label)
                trial = Trial(contender, clip, plain, other, success, self.tolerance_s, number)
                assessments[name].probe(trial, probes, label)


def _is_clean(source: Source) -> bool:
    truth = source.truth
    is_whole = len(source.completed) == len(truth.task.leaves)
    return is_whole and all(label.outcome is Outcome.DONE for label in truth.labels)

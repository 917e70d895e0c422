"""Runs the student and the baselines over the same episodes, one task at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import IMAGELESS, TITLES
from stageguard_ros.evaluation.clips import Clip, read_observations, recorded_part
from stageguard_ros.evaluation.cuts import cut_of
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import CalibratedBaseline, Model
from stageguard_ros.evaluation.probes.suite import Findings, Probe, Trial, other_task
from stageguard_ros.files.progress import progress
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime.manifest import Manifest

STUDENT = "Student"


@dataclass(frozen=True)
class Comparison:
    """The baselines learn from `training`, which is split for calibration as the student's was."""

    manifest: Manifest
    test: LabelledData
    training: LabelledData
    registry: Registry
    settings: MonitorSettings
    tolerance_s: float
    scores: dict[str, Score] = field(default_factory=dict)
    findings: dict[str, Findings] = field(default_factory=dict)

    def run(self, student: Model, baselines: Sequence[str], probes: Sequence[Probe]) -> None:
        """Fills `scores` and `findings`. Baselines that see images are too slow to be probed."""
        for title in (STUDENT, *(TITLES[name] for name in baselines)):
            self.scores[title], self.findings[title] = Score(self.tolerance_s), Findings()
        sides = {n: self.registry.side(n) for n in baselines if n not in IMAGELESS}
        light, own_side = [n for n in baselines if n in IMAGELESS], self.manifest.image_size
        for task in self.test.tasks:
            self._score(
                {STUDENT: student, **self._fit(light, task, own_side)}, task, own_side, probes
            )
            for side in dict.fromkeys(sides.values()):
                names = [name for name in sides if sides[name] == side]
                self._score(self._fit(names, task, side), task, side, ())

    def _read(self, source: Source, side: int) -> list[Observation]:
        rate_hz, stale_s = self.settings.rate_hz, self.settings.stale_s
        return read_observations(self.test.rig, source, side, rate_hz, stale_s, second_looks=True)

    def _clip(self, source: Source, side: int) -> Clip:
        return Clip.read(self.test.rig, source, side, self.settings)

    def _fit(self, names: Sequence[str], task: Task, side: int) -> dict[str, Model]:
        if not names:
            return {}
        kept, held = self.training.split(self.manifest.training["settings"]["held_out"])
        clips = [self._clip(source, side) for source in kept.of_task(task)]
        read = ((source, self._read(source, side)) for source in held.of_task(task))
        held_out = [(recorded_part(source, its).truth, its) for source, its in read]
        return {
            TITLES[name]: CalibratedBaseline.on(
                self.registry.fit(name, clips), held_out, self.settings, self.tolerance_s
            )
            for name in names
        }

    def _score(
        self, models: Mapping[str, Model], task: Task, side: int, probes: Sequence[Probe]
    ) -> None:
        sources = self.test.of_task(task)
        clean = (s for s in (*sources, *self.training.of_task(task)) if _is_clean(s.truth))
        clips = (self._clip(source, side) for source in clean if probes)
        success = next((clip for clip in clips if _is_clean(clip.truth)), None)  # Not cut short.
        for number, whole in enumerate(progress(sources, desc=task.name, unit="episode")):
            name, observations = str(self.test.name_of(whole)), self._read(whole, side)
            source, cut = recorded_part(whole, observations), cut_of(whole.entry.episode)
            is_probed = probes and source.truth.cursor(float("inf")).stage is None
            clip = self._clip(source, side) if is_probed else None
            other = other_task(task, self.manifest.tasks, number)
            for title, model in models.items():
                plain = model.run(task, observations, self.settings)
                self.scores[title].add(name, source.truth, source.true_run, plain, cut)
                if clip and plain.completes:
                    trial = Trial(model, clip, plain, other, success, self.tolerance_s, number)
                    self.findings[title].add(name, trial, probes)


def _is_clean(truth: Truth) -> bool:
    is_whole = truth.cursor(float("inf")).stage is None
    return is_whole and all(label.outcome is Outcome.DONE for label in truth.labels)


def seen_in_training(manifest: Manifest, data: LabelledData) -> dict[str, Any]:
    """The episodes that the student was fitted or calibrated on. Older bundles keep only names."""
    training, prints = manifest.training, manifest.training.get("fingerprints")
    # Of one that it was improved from, a bundle may also know no more than names.
    named = {"episodes": training.get("named_only", ()), "held_out": ()} if prints else training

    def among(part: str) -> list[int | str]:
        return [
            data.name_of(source)
            for source in data.sources
            if _is_named(source, named[part]) or (prints and source.fingerprint in prints[part])
        ]

    by = "fingerprint" if prints else "name"
    return {"trained_on": among("episodes"), "calibrated_on": among("held_out"), "matched_by": by}


def _is_named(source: Source, names: Sequence[int | str]) -> bool:
    return source.entry.id in names or f"{source.truth.task.name}/{source.entry.id}" in names

"""The student and the baselines behind one interface: from an episode's observations to a trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.perception.student import Encoded
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation, Pixels
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.calibration import calibrate
from stageguard_ros.evaluation.replay import Run, Trace
from stageguard_ros.files.cache import digest
from stageguard_ros.runtime.manifest import Calibration
from stageguard_ros.runtime.student import BundleStudent

Stream = Sequence[Observation]

_FRAMES_REMEMBERED = 4096


class Model(Protocol):
    def run(self, task: Task, observations: Stream, settings: MonitorSettings) -> Run: ...


class Baseline(Protocol):
    """It is causal: its answer at a timestep rests on that observation and earlier ones."""

    regresses: bool = True

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        """Done and progress, as [timestep, stage]. The observations are usable and in order."""


class CachingStudent(BundleStudent):
    """It remembers recent frames, since most probes show the same ones again."""

    _tokens: dict[str, Encoded] | None = None

    def run(self, task: Task, observations: Stream, settings: MonitorSettings) -> Run:
        return Trace.record(self, task, observations, settings).replay(self.thresholds)

    def encode(self, images: Pixels) -> Encoded:
        if self._tokens is None or len(self._tokens) > _FRAMES_REMEMBERED:
            self._tokens = {}
        if (key := digest("", [images.tobytes()])) not in self._tokens:
            self._tokens[key] = super().encode(images)
        return self._tokens[key]


@dataclass(frozen=True)
class CalibratedBaseline:
    baseline: Baseline
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def on(
        cls,
        baseline: Baseline,
        held_out: Sequence[tuple[Truth, Stream]],
        settings: MonitorSettings,
        tolerance_s: float,
    ) -> CalibratedBaseline:
        traces = [(truth, _trace(baseline, truth.task, its, settings)) for truth, its in held_out]
        return cls(baseline, calibrate(traces, tolerance_s, baseline.regresses))

    def run(self, task: Task, observations: Stream, settings: MonitorSettings) -> Run:
        trace = _trace(self.baseline, task, observations, settings)
        return trace.calibrated(self.calibration).replay(self.calibration.thresholds)


def _trace(baseline: Baseline, task: Task, stream: Stream, settings: MonitorSettings) -> Trace:
    """A baseline abstains only where data is missing, and starts afresh where time jumps back."""
    stream = [each for each in stream if not each.is_second_look]
    predictions = [Prediction(problem=each.problem) for each in stream]
    usable = np.flatnonzero([not each.problem for each in stream])
    jumps = np.flatnonzero(np.diff([each.stamp_ns for each in stream if not each.problem]) <= 0) + 1
    for part in filter(len, np.split(usable, jumps)):
        done, progress = baseline.predict(task, [stream[index] for index in part])
        for index, *row in zip(part, done.tolist(), progress.tolist(), strict=True):
            predictions[index] = Prediction(dict(enumerate(map(Verdict, *row))))
    settings = replace(settings, done_threshold=0.0, undone_threshold=0.0)  # The student's.
    return Trace(task, settings, list(zip(stream, predictions, strict=True)))

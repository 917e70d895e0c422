"""Calibrates and scores a student on the episodes that it has not yet learned from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.core.settings import RECORDED, Thresholds
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import TITLES, BaselineSettings, imageless
from stageguard_ros.evaluation.calibration import SURE, calibrate
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.comparison import STUDENT
from stageguard_ros.evaluation.cuts import cut_of
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import CalibratedBaseline
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.runtime.manifest import Calibration
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.inference import Inference

# A student that has learned from counterfactuals is sure of a failure, and doubts an odd success.
_UNCALIBRATED = Calibration(thresholds=Thresholds(0.7, 0.3, SURE))
# An end state is in view for so few decisions that a higher threshold often misses it altogether.
_FOR_WRISTS_ALONE = Thresholds(0.6, 0.3)


@dataclass(frozen=True)
class Validation:
    calibration: Calibration
    scores: dict[str, Score]


UNVALIDATED = Validation(_UNCALIBRATED, {})


def validate(
    student: Inference,
    learned: Sequence[Demonstration],
    held_out: Sequence[tuple[Source, Demonstration]],
    tolerance_s: float,
) -> Validation:
    """The baselines that need no images learn and are calibrated on the same episodes."""
    spec = student.spec
    traces = [(source, student.trace(demonstration)) for source, demonstration in held_out]
    episodes = [(source.truth, trace) for source, trace in traces]
    first = _UNCALIBRATED.thresholds if spec.has_fixed_camera else _FOR_WRISTS_ALONE
    calibration = calibrate(episodes, tolerance_s, first=first)
    scores: dict[str, Score] = defaultdict(lambda: Score(tolerance_s))
    for task in dict.fromkeys(source.truth.task for source, _ in traces):
        its = [(source, trace) for source, trace in traces if source.truth.task == task]
        streams = [(source.truth, trace.observations) for source, trace in its]
        own = [each for each in learned if each.truth.task == task]
        clips = [Clip(each.truth, each.observations(spec.joint_names)) for each in own]
        runs = {STUDENT: [t.calibrated(calibration).replay(calibration.thresholds) for _, t in its]}
        for name in imageless(spec):
            fitted = Registry(BaselineSettings(), spec).fit(name, clips)
            baseline = CalibratedBaseline.on(fitted, streams, RECORDED, tolerance_s)
            runs[TITLES[name]] = [baseline.run(task, stream, RECORDED) for _, stream in streams]
        for title, made in runs.items():
            for (source, _), run in zip(its, made, strict=True):
                name = f"{task.name}/{source.entry.id}"
                scores[title].add(
                    name, source.truth, source.true_run, run, cut_of(source.entry.episode)
                )
    return Validation(calibration, scores)

"""The last step of training, on the held-out episodes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from stageguard_ros.evaluation.baselines.imageless import JointRun
from stageguard_ros.evaluation.calibration import calibrate, calibrated
from stageguard_ros.evaluation.scorecard import compare
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.manifest import (
    MODEL_CARD,
)
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.qa_examples import QuestionSet, learned_traits
from stageguard_ros.training.export.model_card import held_out_figures, model_card
from stageguard_ros.training.export.old_evaluation import Evaluation, record_traces, word_events
from stageguard_ros.training.settings import TrainSettings


def finish(
    bundle: Bundle,
    demonstrations: Sequence[Demonstration],
    held_out: LabelledData,
    settings: TrainSettings,
    questions: QuestionSet | None,
) -> str:
    """Calibrate and score the exported student, which is the one that users will run."""
    backend = BackendSettings(precision="fp32")
    with closing(BundleStudent(bundle, backend)) as student:
        raw = record_traces(student, held_out)
        traits = learned_traits(student, questions) if questions else ()
    calibration = calibrate(raw, settings.tolerance_s)
    manifest = replace(bundle.manifest, calibration=calibration, traits=traits)
    thresholds = calibration.thresholds
    traces = [calibrated(trace, calibration) for trace in raw]
    runs = [JointRun(each.truth, each.times_s, each.joints) for each in demonstrations]
    evaluation = Evaluation(
        traces,
        compare(traces, thresholds, runs, manifest.inputs, settings.tolerance_s),
        word_events(Explainer(bundle, backend), traces, thresholds) if manifest.wording else (),
    )
    manifest.write(bundle.folder)
    (bundle.folder / MODEL_CARD).write_text(model_card(manifest, evaluation), encoding="utf-8")
    return held_out_figures(manifest, evaluation)

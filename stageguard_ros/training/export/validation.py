"""The last step of training, on the held-out episodes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from tqdm import tqdm

from stageguard_ros.core.errors import located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.explanations import instruction_of, is_about_the_scene, says_done
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S, Observation
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import TITLES, BaselineSettings, imageless
from stageguard_ros.evaluation.calibration import calibrate
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.comparison import STUDENT
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import CalibratedBaseline
from stageguard_ros.evaluation.replay import Run, Trace
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.manifest import MODEL_CARD
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.qa_examples import QuestionSet, learned_traits
from stageguard_ros.training.export.model_card import held_out_figures, model_card


def validate(
    bundle: Bundle,
    demonstrations: Sequence[Demonstration],
    held_out: LabelledData,
    tolerance_s: float,
    questions: QuestionSet | None,
) -> str:
    """Calibrate and score the exported student, which is the one that users will run."""
    backend, spec = BackendSettings(precision="fp32"), bundle.manifest.inputs
    with closing(BundleStudent(bundle, backend)) as student:
        traces = record_traces(student, held_out)
        traits = learned_traits(student, questions) if questions else ()
    calibration = calibrate([(source.truth, trace) for source, trace in traces], tolerance_s)
    manifest = replace(bundle.manifest, calibration=calibration, traits=traits)
    scores: dict[str, Score] = defaultdict(lambda: Score(tolerance_s))
    explainer, agreed = Explainer(bundle, backend), []
    for task in held_out.tasks:
        its = [(source, trace) for source, trace in traces if source.truth.task == task]
        streams = [(source.truth, trace.observations) for source, trace in its]
        clips = [_clip(each, spec) for each in demonstrations if each.truth.task == task]
        runs = {STUDENT: [t.calibrated(calibration).replay(calibration.thresholds) for _, t in its]}
        for name in imageless(spec):
            fitted = Registry(BaselineSettings(), spec).fit(name, clips)
            baseline = CalibratedBaseline.on(fitted, streams, RECORDED, tolerance_s)
            runs[TITLES[name]] = [baseline.run(task, stream, RECORDED) for _, stream in streams]
        for title, own in runs.items():
            for (source, _), run in zip(its, own, strict=True):
                scores[title].add(str(held_out.name_of(source)), source.truth, source.true_run, run)
        if manifest.wording:
            agreed += [each for run in runs[STUDENT] for each in _agreement(explainer, task, run)]
    figures = held_out_figures(manifest, scores, agreed)
    manifest.write(bundle.folder)
    (bundle.folder / MODEL_CARD).write_text(model_card(manifest, figures), encoding="utf-8")
    return figures


def record_traces(student: Student, data: LabelledData) -> list[tuple[Source, Trace]]:
    traces = []
    for source in tqdm(data.sources, desc="Checking", unit="episode"):
        with located(f"episode {source.entry.id}"):
            stream = data.rig.observe(source.entry.episode, RECORDED.rate_hz)
            traces.append((source, Trace.record(student, source.truth.task, stream, RECORDED)))
    return traces


def _clip(demonstration: Demonstration, spec: InputSpec) -> Clip:
    observations = [
        Observation(round(time_s * NS_PER_S), joints=dict(zip(spec.joint_names, row, strict=True)))
        for time_s, row in zip(demonstration.times_s, demonstration.joints, strict=True)
    ]
    return Clip(demonstration.truth, observations)


def _agreement(explainer: Explainer, task: Task, run: Run) -> list[bool]:
    """For each event, whether the student's explanation bears it out."""
    return [
        says_done(explainer.generate(view, instruction_of(event, task)))
        == (event.kind is Kind.ADVANCE)
        for update in run.updates
        if (view := update.view)
        for event in filter(is_about_the_scene, update.transitions)
    ]

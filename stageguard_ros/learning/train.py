"""From labelled demonstrations to a runnable bundle."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from stageguard_ros.audit.baselines import JointRun
from stageguard_ros.audit.scorecard import compare
from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.learning.backbone import load_backbone
from stageguard_ros.learning.calibration import calibrate, calibrated
from stageguard_ros.learning.captions import (
    Captions,
    builtin_lessons,
    match_lessons,
    write_captions,
)
from stageguard_ros.learning.condensing import condense
from stageguard_ros.learning.demonstrations import Demonstration, measure_inputs
from stageguard_ros.learning.encoding import Encoder
from stageguard_ros.learning.evaluation import Evaluation, record_traces, word_events
from stageguard_ros.learning.examples import Examples
from stageguard_ros.learning.export import write_bundle
from stageguard_ros.learning.fit import fit
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.model import MAX_TEXT_TOKENS, QUESTIONS, build_student
from stageguard_ros.learning.model_card import held_out_figures, model_card
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.learning.sources import TrainingData
from stageguard_ros.learning.teaching.lessons import Lesson
from stageguard_ros.learning.workspace import digest, identity, workspace
from stageguard_ros.runtime import preprocess
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle, check_replaceable
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.manifest import (
    EXPLAINER,
    MODEL_CARD,
    TOKENIZER,
    Calibration,
    GraphFiles,
    Manifest,
    WordingSpec,
)
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.runtime.student import BundleStudent

_log = logging.getLogger(__name__)


def train(
    everything: TrainingData,
    out: Path,
    settings: TrainSettings,
    distilled: Sequence[Lesson] | None = None,
) -> str:
    """Returns the held-out figures as text, in the first process, and in any other nothing."""
    check_replaceable(out)
    data, held_out = everything.split(settings.held_out)
    lessons = None if distilled is None else match_lessons(distilled, data)
    hardware, base = Hardware.choose(settings.device), BaseModel(settings.base_model)
    with workspace(out, hardware.is_first) as work:
        backbone = load_backbone(base, settings)
        writer = PromptWriter(
            base.fetch(TOKENIZER), backbone.embeddings.half().numpy(), MAX_TEXT_TOKENS
        )
        text_tokens = max(len(writer.tokenize(s.instruction)) for t in data.tasks for s in t.leaves)
        demonstrations = Encoder(backbone.vision, settings, hardware, work).encode_all(data)
        spec = measure_inputs(demonstrations, data.rig.cameras, data.rig.joints, data.rig.robot)

        lessons = (
            []
            if settings.explanations == "none"
            else lessons or builtin_lessons(data, demonstrations)
        )
        flat = [lesson for its in lessons for lesson in its]
        texts = [lesson.text for lesson in flat]
        if flat and settings.explanations == "own":
            with hardware.accelerator.main_process_first():
                texts = condense(flat, base, hardware.device, work)
        captions = write_captions(lessons, texts, writer)
        if settings.explanations != "none" and not captions.items:
            _log.warning("No explanation was fit to learn from, so a rule will word each event")

        examples = Examples(demonstrations, spec, captions, settings.seed)
        model = build_student(backbone, demonstrations, spec, captions.vocabulary, settings)
        inputs = [(identity(s.entry), s.truth.task, s.truth.labels) for s in data.sources]
        checkpoint = work / f"{digest(settings, inputs, data.rig, captions)}.checkpoint"
        fit(model, examples, writer, settings, hardware, checkpoint)
        if not hardware.is_first:
            return ""

        manifest = _manifest(data, held_out, spec, settings, hardware.accelerator.num_processes)
        manifest = _with_explainer(manifest, captions, flat, text_tokens)
        shutil.rmtree(draft := work / "bundle", ignore_errors=True)
        draft.mkdir()
        write_bundle(draft, manifest, backbone, model, demonstrations, writer)
        figures = _finish(Bundle.open(draft), demonstrations, held_out, settings)
        check_replaceable(out)
        with atomic_folder(out) as folder:
            for file in draft.iterdir():
                file.rename(folder / file.name)
        return figures


def _manifest(
    data: TrainingData,
    held_out: TrainingData,
    spec: InputSpec,
    settings: TrainSettings,
    processes: int,
) -> Manifest:
    def names(part: TrainingData) -> list[int | str]:
        several = len(data.tasks) > 1
        return [
            f"{s.truth.task.name}/{s.entry.id}" if several else s.entry.id for s in part.sources
        ]

    return Manifest(
        base_model=settings.base_model,
        inputs=spec,
        resize=preprocess.METHOD,
        image_size=settings.image_size,
        text_tokens=MAX_TEXT_TOKENS,
        questions=QUESTIONS,
        graphs={n: GraphFiles(f"{n}.onnx", f"{n}.weights") for n in ("vision", "decision")},
        tasks=data.tasks,
        robot=data.rig.robot,
        calibration=Calibration(),
        wording=None,
        checksums={},
        training={
            "episodes": names(data),
            "held_out": names(held_out),
            "settings": asdict(settings),
            "processes": processes,
        },
    )


def _with_explainer(
    manifest: Manifest, captions: Captions, lessons: Sequence[Lesson], text_tokens: int
) -> Manifest:
    if not captions.items:
        return manifest
    teachers = sorted({f"{lesson.teacher} ({lesson.source})" for lesson in lessons})
    taught = {"teachers": teachers, "given": len(lessons), "kept": len(captions.items)}
    files = replace(
        manifest.graphs["decision"], onnx=f"{EXPLAINER}.onnx"
    )  # The weights are shared.
    return replace(
        manifest,
        graphs={**manifest.graphs, EXPLAINER: files},
        wording=WordingSpec(text_tokens, captions.length, captions.vocabulary),
        training={**manifest.training, "explanations": taught},
    )


def _finish(
    bundle: Bundle,
    demonstrations: Sequence[Demonstration],
    held_out: TrainingData,
    settings: TrainSettings,
) -> str:
    """Calibrate and score the exported student, which is the one that users will run."""
    backend = BackendSettings(precision="fp32")
    with closing(BundleStudent(bundle, backend)) as student:
        raw = record_traces(student, held_out)
    calibration = calibrate(raw, settings.tolerance_s)
    manifest, thresholds = replace(bundle.manifest, calibration=calibration), calibration.thresholds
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

"""From labelled demonstrations to a runnable bundle."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.learning.backbone import load_backbone
from stageguard_ros.learning.captions import (
    builtin_lessons,
    match_lessons,
    write_captions,
)
from stageguard_ros.learning.condensing import condense
from stageguard_ros.learning.demonstrations import measure_inputs
from stageguard_ros.learning.description import describe_student, with_explainer
from stageguard_ros.learning.encoding import Encoder
from stageguard_ros.learning.examples import Examples
from stageguard_ros.learning.export import write_bundle
from stageguard_ros.learning.finishing import finish
from stageguard_ros.learning.fit import fit
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.model import MAX_TEXT_TOKENS, build_student
from stageguard_ros.learning.quizzes import QuestionSet, Quizzes
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.learning.sources import TrainingData
from stageguard_ros.learning.teaching.lessons import Lesson
from stageguard_ros.learning.workspace import digest, identity, workspace
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle, check_replaceable
from stageguard_ros.runtime.manifest import (
    TOKENIZER,
)
from stageguard_ros.runtime.prompts import PromptWriter

_log = logging.getLogger(__name__)


def train(
    everything: TrainingData,
    out: Path,
    settings: TrainSettings,
    distilled: Sequence[Lesson] | None = None,
    questions: QuestionSet | None = None,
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
        encoder = Encoder(backbone.vision, settings, hardware, work)
        demonstrations = encoder.encode_all(data)
        spec = measure_inputs(demonstrations, data.rig.cameras, data.rig.joints, data.rig.robot)

        if settings.explanations == "none":
            lessons = []
        elif lessons is None:
            lessons = builtin_lessons(data, demonstrations)
        flat = [lesson for its in lessons for lesson in its]
        texts = [lesson.text for lesson in flat]
        if flat and settings.explanations == "own":
            with hardware.accelerator.main_process_first():
                texts = condense(flat, base, hardware.device, work)
        captions = write_captions(lessons, texts, writer)
        if settings.explanations != "none" and not captions.items:
            _log.warning("No explanation was fit to learn from, so a rule will word each event")

        examples = Examples(demonstrations, spec, captions, settings.seed)
        scratch = work / f"questions-{hardware.accelerator.process_index}.features"
        quizzes = Quizzes(questions, spec, encoder.encode_plain, scratch) if questions else None
        quizzed = quizzes is not None
        model = build_student(
            backbone, demonstrations, spec, captions.vocabulary, settings, quizzed
        )
        inputs = [(identity(s.entry), s.truth.task, s.truth.labels) for s in data.sources]
        shapes = [each.shape for each in model.parameters()]
        key = digest(settings, inputs, data.rig, captions, questions, shapes)
        checkpoint = work / f"{key}.checkpoint"
        fit(model, examples, quizzes, writer, settings, hardware, checkpoint)
        if not hardware.is_first:
            return ""

        manifest = describe_student(
            data, held_out, spec, settings, hardware.accelerator.num_processes, quizzed
        )
        manifest = with_explainer(manifest, captions, flat, text_tokens)
        shutil.rmtree(draft := work / "bundle", ignore_errors=True)
        draft.mkdir()
        write_bundle(draft, manifest, backbone, model, demonstrations, writer)
        figures = finish(Bundle.open(draft), demonstrations, held_out, settings, questions)
        check_replaceable(out)
        with atomic_folder(out) as folder:
            for file in draft.iterdir():
                file.rename(folder / file.name)
        return figures

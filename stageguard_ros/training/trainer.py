"""From labelled demonstrations to a runnable bundle."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.files.cache import result_key
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle, check_replaceable
from stageguard_ros.runtime.manifest import (
    TOKENIZER,
)
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.data.demonstrations import measure_inputs
from stageguard_ros.training.data.encoding import Encoder
from stageguard_ros.training.data.examples import Examples
from stageguard_ros.training.data.explanation_targets import (
    builtin_rationales,
    explanation_targets,
    match_rationales,
)
from stageguard_ros.training.data.qa_examples import QaExamples, QuestionSet
from stageguard_ros.training.distillation.condensing import condense
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.training.export.bundle import write_bundle
from stageguard_ros.training.export.manifest import describe_student, with_explainer
from stageguard_ros.training.export.validation import validate
from stageguard_ros.training.fit import fit
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.backbone import load_backbone
from stageguard_ros.training.model.student import MAX_TEXT_TOKENS, build_student
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.training.workspace import workspace

_log = logging.getLogger(__name__)


def train(
    everything: LabelledData,
    out: Path,
    settings: TrainSettings,
    distilled: Sequence[Rationale] | None = None,
    questions: QuestionSet | None = None,
) -> str:
    """Returns the held-out figures as text, in the first process, and in any other nothing."""
    check_replaceable(out)
    data, held_out = everything.split(settings.held_out)
    rationales = None if distilled is None else match_rationales(distilled, data)
    hardware, base = Hardware.choose(settings.device), BaseModel(settings.base_model)
    with workspace(out, hardware.is_first) as work:
        backbone = load_backbone(base, settings)
        embeddings = backbone.embeddings.half().numpy()
        writer = PromptWriter(base.fetch(TOKENIZER), embeddings, MAX_TEXT_TOKENS)
        text_tokens = max(len(writer.tokenize(s.instruction)) for t in data.tasks for s in t.leaves)
        encoder = Encoder(backbone.vision, settings, hardware, work)
        demonstrations = encoder.encode_all(data)
        spec = measure_inputs(demonstrations, data.rig.cameras, data.rig.joints, data.rig.robot)

        if settings.explanations == "none":
            rationales = []
        elif rationales is None:
            rationales = builtin_rationales(data, demonstrations)
        flat = [rationale for its in rationales for rationale in its]
        texts = [rationale.text for rationale in flat]
        if flat and settings.explanations == "own":
            with hardware.accelerator.main_process_first():
                texts = condense(flat, base, hardware.device, work)
        explanations = explanation_targets(rationales, texts, writer)
        if settings.explanations != "none" and not explanations.items:
            _log.warning("No explanation was fit to learn from, so a rule will word each event")

        examples = Examples(demonstrations, spec, explanations, settings.seed)
        scratch = work / f"questions-{hardware.accelerator.process_index}.features"
        encode = encoder.encode_plain
        qa_examples = QaExamples(questions, spec, encode, scratch) if questions else None
        learns_qa = qa_examples is not None
        model = build_student(
            backbone, demonstrations, spec, explanations.vocabulary, settings, learns_qa
        )
        inputs = [(s.stamps, s.truth.task, s.truth.labels) for s in data.sources]
        shapes = [each.shape for each in model.parameters()]
        key = result_key(settings, inputs, data.rig, explanations, questions, shapes)
        checkpoint = work / f"{key}.checkpoint"
        fit(model, examples, qa_examples, writer, settings, hardware, checkpoint)
        if not hardware.is_first:
            return ""

        processes = hardware.accelerator.num_processes
        manifest = describe_student(data, held_out, spec, settings, processes, learns_qa)
        manifest = with_explainer(manifest, explanations, flat, text_tokens)
        shutil.rmtree(draft := work / "bundle", ignore_errors=True)
        draft.mkdir()
        write_bundle(draft, manifest, backbone, model, demonstrations, writer)
        bundle = Bundle.open(draft)
        figures = validate(bundle, demonstrations, held_out, settings.tolerance_s, questions)
        check_replaceable(out)
        with atomic_folder(out) as folder:
            for file in draft.iterdir():
                file.rename(folder / file.name)
        return figures

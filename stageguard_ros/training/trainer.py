"""From demonstrations and feedback to a runnable bundle."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from stageguard_ros.core.plan.label_checks import order_warning
from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.files.cache import result_key
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle, check_replaceable
from stageguard_ros.runtime.manifest import MODEL_CARD, TOKENIZER
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.encoding import Encoder
from stageguard_ros.training.data.examples import Examples
from stageguard_ros.training.data.explanation_targets import (
    ExplanationTargets,
    builtin_rationales,
    explanation_targets,
    match_rationales,
)
from stageguard_ros.training.data.qa_examples import QaExamples, QuestionSet, learned_traits
from stageguard_ros.training.distillation.condensing import condense
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.training.export.bundle import write_bundle
from stageguard_ros.training.export.manifest import describe_student, with_explainer, with_parent
from stageguard_ros.training.export.model_card import held_out_figures, model_card
from stageguard_ros.training.export.validation import UNVALIDATED, Validation, validate
from stageguard_ros.training.fit import Fitter
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.inference import Inference
from stageguard_ros.training.model.backbone import load_backbone
from stageguard_ros.training.model.pruning import prune
from stageguard_ros.training.model.student import MAX_TEXT_TOKENS
from stageguard_ros.training.preparation import Preparation
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.training.workspace import workspace

_FIRST_ROUND = 0.5  # The share of the steps that is taken without the held-out episodes.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trainer:
    """`init` is a whole bundle to go on from, and `distilled` a teacher's explanations."""

    data: LabelledData
    settings: TrainSettings
    distilled: Sequence[Rationale] | None = None
    questions: QuestionSet | None = None
    init: Bundle | None = None

    def train(self, out: Path) -> str:
        """Returns the held-out figures as text, in the first process, and in any other nothing."""
        check_replaceable(out)
        data, settings, questions = self.data, self.settings, self.questions
        for task in () if self.init else data.tasks:
            if warning := order_warning(task, (each.truth for each in data.of_task(task))):
                _log.warning("Warning: %s", warning)
        rationales = None if self.distilled is None else match_rationales(self.distilled, data)
        hardware, base = Hardware.choose(settings.device), BaseModel(settings.base_model)
        with workspace(out, hardware.is_first) as work:
            backbone = load_backbone(base, settings)
            embeddings = backbone.embeddings.half().numpy()
            writer = PromptWriter(base.fetch(TOKENIZER), embeddings, MAX_TEXT_TOKENS)
            text_tokens = max(
                len(writer.tokenize(s.instruction)) for t in data.tasks for s in t.leaves
            )
            preparation = Preparation(data, self.init, settings, hardware)
            prune(backbone, pruning := preparation.pruning(backbone, work))
            encoder = Encoder(backbone.vision, settings, hardware, work)
            student, demonstrations = preparation.student(
                backbone, writer, encoder.encode_all(data), work
            )
            model, spec = student.model, student.spec

            if settings.explanations == "none":
                rationales = []
            elif rationales is None:
                rationales = builtin_rationales(data, demonstrations)
            if (explanations := self._explanations(rationales, writer, hardware, work)).items:
                model.decider.add_word_head(backbone, explanations.vocabulary)
            qa_examples = None
            if questions:
                model.decider.add_option_head(spec)
                scratch = work / f"questions-{hardware.accelerator.process_index}.features"
                qa_examples = QaExamples(
                    questions, spec, encoder.projecting(model.projection), scratch
                )

            fitter = Fitter(model, qa_examples, writer, settings, hardware)
            validation = self._fit(fitter, student, demonstrations, explanations, work)
            if not hardware.is_first:
                return ""

            processes = hardware.accelerator.num_processes
            manifest = describe_student(data, spec, settings, processes)
            manifest = with_explainer(manifest, explanations, rationales, text_tokens)
            manifest = replace(with_parent(manifest, self.init), calibration=validation.calibration)
            manifest = replace(manifest, verified=model.instructions)
            shutil.rmtree(draft := work / "bundle", ignore_errors=True)
            draft.mkdir()
            write_bundle(draft, manifest, backbone, pruning, student, demonstrations, self.init)
            figures = held_out_figures(manifest, validation.scores)
            self._finish(Bundle.find(draft), figures, out)
            return figures

    def _explanations(
        self,
        rationales: Sequence[Sequence[Rationale]],
        writer: PromptWriter,
        hardware: Hardware,
        work: Path,
    ) -> ExplanationTargets:
        flat = [rationale for its in rationales for rationale in its]
        texts = [rationale.text for rationale in flat]
        if flat and self.settings.explanations == "own":
            with hardware.accelerator.main_process_first():
                texts = condense(flat, BaseModel(self.settings.base_model), hardware.device, work)
        explanations = explanation_targets(rationales, texts, writer)
        if self.settings.explanations != "none" and not explanations.items:
            _log.warning("No explanation was fit to learn from, so a rule will word each event")
        return explanations

    def _fit(
        self,
        fitter: Fitter,
        student: Inference,
        demonstrations: Sequence[Demonstration],
        explanations: ExplanationTargets,
        work: Path,
    ) -> Validation:
        """First without the held-out episodes, which then calibrate it, and then with all."""
        data, settings = self.data, self.settings
        examples = Examples(demonstrations, student.spec, explanations, settings.seed)
        inputs = [
            (s.stamps, s.truth.task, s.truth.labels, s.outcome, s.marks) for s in data.sources
        ]
        shapes = [each.shape for each in student.model.parameters()]
        parent = self.init and self.init.digest
        key = result_key(settings, inputs, data.rig, explanations, self.questions, shapes, parent)
        validation, steps = UNVALIDATED, settings.steps
        if held := data.split(settings.held_out)[1].sources:
            kept = [number for number, source in enumerate(data.sources) if source not in held]
            steps -= (first := round(_FIRST_ROUND * steps))
            fitter.fit(
                examples.only(kept), first, work / f"{key}-first.checkpoint", "Training", True
            )
            held_out = [(source, demonstrations[data.sources.index(source)]) for source in held]
            learned = [demonstrations[number] for number in kept]
            validation = validate(student, learned, held_out, settings.tolerance_s)
        fitter.fit(
            examples, steps, work / f"{key}-last.checkpoint", "Training on every episode", not held
        )
        fitter.hardware.accelerator.end_training()
        return validation

    def _finish(self, draft: Bundle, figures: str, out: Path) -> None:
        """Opening the student checks its graphs against the model as it was trained."""
        with closing(BundleStudent(draft, BackendSettings(precision="fp32"))) as student:
            traits = learned_traits(student, self.questions) if self.questions else ()
        (manifest := replace(draft.manifest, traits=traits)).write(draft.folder)
        (draft.folder / MODEL_CARD).write_text(model_card(manifest, figures), encoding="utf-8")
        check_replaceable(out)
        with atomic_folder(out) as folder:
            for file in draft.folder.iterdir():
                file.rename(folder / file.name)

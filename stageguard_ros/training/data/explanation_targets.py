"""The texts that a student is fine-tuned to say, each tied to a moment of a demonstration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import cut
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.distillation.builtin import BuiltinTeacher
from stageguard_ros.training.distillation.questions import Answer, check, questions
from stageguard_ros.training.distillation.rationales import Rationale

MAX_EXPLANATION_TOKENS = 80


@dataclass(frozen=True)
class ExplanationTarget:
    """`words` are numbers in the vocabulary, and the last is 0."""

    demonstration: int
    time_s: float
    stage: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class ExplanationTargets:
    """The student can say only the tokens in `vocabulary`. Its first entry ends a text."""

    items: tuple[ExplanationTarget, ...] = ()
    vocabulary: tuple[int, ...] = ()

    @property
    def length(self) -> int:
        return max(len(target.words) for target in self.items)


def builtin_rationales(
    data: LabelledData, demonstrations: Sequence[Demonstration]
) -> list[list[Rationale]]:
    teacher = BuiltinTeacher()
    tracks = measure_tracks(
        [each.signals(data.rig.joints) for each in demonstrations], data.rig.robot
    )
    return [
        [
            Rationale.of(source.entry.id, question, answer, teacher)
            for question in questions(source.truth, [cut(track) for track in arms])
            if isinstance(answer := check(teacher.reply(question, ()), question), Answer)
        ]
        for source, arms in zip(data.sources, tracks, strict=True)
    ]


def match_rationales(rationales: Sequence[Rationale], data: LabelledData) -> list[list[Rationale]]:
    """Each source's lessons, provided that they are for these episodes and labels."""
    matched = [_rationales_of(source, rationales) for source in data.sources]
    if unexplained := [
        task.name
        for task in data.tasks
        if not any(rationale.task == task.name for its in matched for rationale in its)
    ]:
        raise StageGuardError(
            f"--distilled explains no training episode of {listing(unexplained)}; "
            "run `stageguard distill` on these recordings"
        )
    return matched


def _rationales_of(source: Source, rationales: Sequence[Rationale]) -> list[Rationale]:
    task = source.truth.task
    own = [
        each
        for each in rationales
        if (each.task, each.episode) == (task.name, str(source.entry.id))
    ]
    stages = {stage.name for stage in task.leaves}
    for rationale in own:
        if rationale.stage not in stages or rationale.done != source.truth.is_done(
            rationale.stage, rationale.time_s
        ):
            raise StageGuardError(
                f"the explanation of '{rationale.stage}' at {rationale.time_s:g} s in episode "
                f"{rationale.episode} contradicts the labels; run `stageguard distill` again"
            )
    return own


def explanation_targets(
    rationales: Sequence[Sequence[Rationale]], texts: Sequence[str], writer: PromptWriter
) -> ExplanationTargets:
    """`texts` has one for each lesson, in order. Empty and overlong ones are left out."""
    owners = [(number, rationale) for number, its in enumerate(rationales) for rationale in its]
    vocabulary, items = {-1: 0}, []
    for (number, rationale), text in zip(owners, texts, strict=True):
        if 0 < len(tokens := writer.encode(text)) < MAX_EXPLANATION_TOKENS:
            words = [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]
            items.append(ExplanationTarget(number, rationale.time_s, rationale.stage, (*words, 0)))
    return (
        ExplanationTargets(tuple(items), (0, *list(vocabulary)[1:]))
        if items
        else ExplanationTargets()
    )

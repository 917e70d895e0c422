"""The texts that a student is fine-tuned to say, each tied to a moment of a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.distillation.builtin import BuiltinTeacher
from stageguard_ros.training.distillation.questions import Answer, check, questions_of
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
    """By the demonstrations' labels, which may have been inferred."""
    teacher, signals = BuiltinTeacher(), [each.signals(data.rig.joints) for each in demonstrations]
    pairs = zip(data.sources, demonstrations, strict=True)
    data = replace(data, sources=tuple(replace(s, truth=each.truth) for s, each in pairs))
    return [
        [
            Rationale.of(source.entry.id, question, answer, teacher)
            for question in asked
            if isinstance(answer := check(teacher.reply(question, ()), question), Answer)
        ]
        for source, asked in zip(data.sources, questions_of(data, signals), strict=True)
    ]


def match_rationales(rationales: Sequence[Rationale], data: LabelledData) -> list[list[Rationale]]:
    """Each source's rationales, provided that they are for these episodes and labels."""
    matched = [_rationales_of(source, rationales) for source in data.sources]
    explained = {rationale.task for its in matched for rationale in its}
    if unexplained := [task.name for task in data.tasks if task.name not in explained]:
        raise StageGuardError(
            f"--distilled explains no training episode of {listing(unexplained)}; "
            "run `stageguard distill` on these recordings"
        )
    return matched


def _rationales_of(source: Source, rationales: Sequence[Rationale]) -> list[Rationale]:
    truth, task = source.truth, source.truth.task
    own = [r for r in rationales if (r.task, r.episode) == (task.name, str(source.entry.id))]
    stages = {stage.name for stage in task.leaves}
    for each in own:
        if each.stage not in stages or each.done != truth.is_done(each.stage, each.time_s):
            raise StageGuardError(
                f"the explanation of '{each.stage}' at {each.time_s:g} s in episode "
                f"{each.episode} contradicts the labels; run `stageguard distill` again"
            )
    return own


def explanation_targets(
    rationales: Sequence[Sequence[Rationale]], texts: Sequence[str], writer: PromptWriter
) -> ExplanationTargets:
    """`texts` has one for each rationale, in order. Empty and overlong ones are left out."""
    owners = [(number, rationale) for number, its in enumerate(rationales) for rationale in its]
    vocabulary, items = {-1: 0}, []
    for (number, rationale), text in zip(owners, texts, strict=True):
        if 0 < len(tokens := writer.encode(text)) < MAX_EXPLANATION_TOKENS:
            words = [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]
            items.append(ExplanationTarget(number, rationale.time_s, rationale.stage, (*words, 0)))
    return ExplanationTargets(tuple(items), (0, *list(vocabulary)[1:]) if items else ())

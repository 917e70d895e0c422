"""The texts that a student is fine-tuned to say, each tied to a moment of a demonstration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import cut
from stageguard_ros.learning.demonstrations import Demonstration
from stageguard_ros.learning.sources import Source, TrainingData
from stageguard_ros.learning.teaching.builtin import BuiltinTeacher
from stageguard_ros.learning.teaching.lessons import Lesson
from stageguard_ros.learning.teaching.questions import Answer, check, questions
from stageguard_ros.runtime.prompts import PromptWriter

MAX_CAPTION_TOKENS = 80


@dataclass(frozen=True)
class Caption:
    """`words` are numbers in the vocabulary, and the last is 0."""

    demonstration: int
    time_s: float
    stage: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Captions:
    """The student can say only the tokens in `vocabulary`. Its first entry ends a text."""

    items: tuple[Caption, ...] = ()
    vocabulary: tuple[int, ...] = ()

    @property
    def length(self) -> int:
        return max(len(caption.words) for caption in self.items)


def builtin_lessons(
    data: TrainingData, demonstrations: Sequence[Demonstration]
) -> list[list[Lesson]]:
    teacher = BuiltinTeacher()
    tracks = measure_tracks(
        [each.signals(data.rig.joints) for each in demonstrations], data.rig.robot
    )
    return [
        [
            Lesson.of(source.entry.id, question, answer, teacher)
            for question in questions(source.truth, [cut(track) for track in arms])
            if isinstance(answer := check(teacher.reply(question, ()), question), Answer)
        ]
        for source, arms in zip(data.sources, tracks, strict=True)
    ]


def match_lessons(lessons: Sequence[Lesson], data: TrainingData) -> list[list[Lesson]]:
    """Each source's lessons, provided that they are for these episodes and labels."""
    matched = [_lessons_of(source, lessons) for source in data.sources]
    if unexplained := [
        task.name
        for task in data.tasks
        if not any(lesson.task == task.name for its in matched for lesson in its)
    ]:
        raise StageGuardError(
            f"--distilled explains no training episode of {listing(unexplained)}; "
            "run `stageguard distill` on these recordings"
        )
    return matched


def _lessons_of(source: Source, lessons: Sequence[Lesson]) -> list[Lesson]:
    task = source.truth.task
    own = [
        each for each in lessons if (each.task, each.episode) == (task.name, str(source.entry.id))
    ]
    stages = {stage.name for stage in task.leaves}
    for lesson in own:
        if lesson.stage not in stages or lesson.done != source.truth.is_done(
            lesson.stage, lesson.time_s
        ):
            raise StageGuardError(
                f"the explanation of '{lesson.stage}' at {lesson.time_s:g} s in episode "
                f"{lesson.episode} contradicts the labels; run `stageguard distill` again"
            )
    return own


def write_captions(
    lessons: Sequence[Sequence[Lesson]], texts: Sequence[str], writer: PromptWriter
) -> Captions:
    """`texts` has one for each lesson, in order. Empty and overlong ones are left out."""
    owners = [(number, lesson) for number, its in enumerate(lessons) for lesson in its]
    vocabulary, items = {-1: 0}, []
    for (number, lesson), text in zip(owners, texts, strict=True):
        if 0 < len(tokens := writer.encode(text)) < MAX_CAPTION_TOKENS:
            words = [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]
            items.append(Caption(number, lesson.time_s, lesson.stage, (*words, 0)))
    return Captions(tuple(items), (0, *list(vocabulary)[1:])) if items else Captions()

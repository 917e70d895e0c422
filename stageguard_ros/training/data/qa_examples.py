"""Process questions as training examples, and the traits that the student comes to know."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.multiple_choice import Trait, question_view, statements
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.files.progress import progress
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.records import TEST, TRAIN, Record, parse_answer, read_records
from stageguard_ros.qa.respondents import StudentRespondent
from stageguard_ros.qa.rules import LAGS_S

_FAMILIES_A_BATCH = 2  # Few, since each one's options lengthen the text.
_WELL = 0.8
_LEAST_CHECKED, _MOST_CHECKED = 20, 200

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QuestionSet:
    records: Sequence[Record]
    folder: Path

    @classmethod
    def read(cls, path: Path, cameras: Sequence[str]) -> QuestionSet:
        records = read_records(path)
        if not (training := [record for record in records if record.split == TRAIN]):
            raise StageGuardError(f"{path} has no training questions; lower its --test-share")
        training[0].views(training[0].pictures(path.parent)[0], cameras)
        return cls(records, path.parent)


@dataclass(frozen=True)
class QaBatch:
    """`asks` numbers the `statements` for each window, and `offered` is false for its padding."""

    statements: list[str]
    asks: Floats
    offered: NDArray[np.bool_]
    patches: NDArray[np.float16]
    joints: Floats
    right: NDArray[np.int64]


class QaExamples:
    """`encode` maps one image of each camera to patch features, which stay in a file."""

    def __init__(
        self,
        questions: QuestionSet,
        spec: InputSpec,
        encode: Callable[[Sequence[Pixels]], NDArray[np.float16]],
        scratch: Path,
    ) -> None:
        records = [record for record in questions.records if record.split == TRAIN]
        self._spec = spec
        self._families = [
            its for code in FAMILIES if (its := [r for r in records if r.task_type == code])
        ]
        self._rows: dict[str, int] = {}
        with scratch.open("wb") as stream:
            for record in progress(records, desc="Encoding", unit="question"):
                pictures = record.pictures(questions.folder)
                for name, picture in zip(record.images, pictures, strict=True):
                    if name not in self._rows:
                        self._rows[name] = len(self._rows)
                        patches = encode(record.views(picture, spec.cameras))
                        stream.write(patches.tobytes())
        self._patches = np.memmap(scratch, np.float16, "r", shape=(len(self._rows), *patches.shape))

    def batch(self, size: int, rng: np.random.Generator) -> QaBatch:
        families = rng.choice(rng.permutation(len(self._families))[:_FAMILIES_A_BATCH], size)
        records = [its[rng.integers(len(its))] for its in map(self._families.__getitem__, families)]
        said = [statements(record.topic, record.choices) for record in records]
        texts = list(dict.fromkeys(text for its in said for text in its))
        asks = np.full((size, max(map(len, said))), -1, np.float32)
        for row, its in zip(asks, said, strict=True):
            row[: len(its)] = [texts.index(text) for text in its]
        views = [
            question_view([self._rows[name] for name in r.images], self._spec) for r in records
        ]
        return QaBatch(
            texts,
            asks.clip(0),
            asks >= 0,
            self._patches[np.array([view.frames for view in views])],
            np.stack([view.joints for view in views]),
            np.array([record.right for record in records]),
        )


def learned_traits(student: Student, questions: QuestionSet) -> tuple[Trait, ...]:
    """Those that it gets right in four of five held-out questions."""
    respondent, traits = StudentRespondent(student, questions.folder), []
    for family in (each for each in FAMILIES.values() if each.field):
        its = [r for r in questions.records if (r.task_type, r.split) == (family.code, TEST)]
        its = its[:: 1 + len(its) // _MOST_CHECKED]
        right = sum(parse_answer(respondent.reply(record)) == record.answer for record in its)
        is_known = len(its) >= _LEAST_CHECKED and right >= _WELL * len(its)
        verdict = "carries" if is_known else "leaves out"
        _log.info("~/progress %s %s: %d of %d right", verdict, family.field, right, len(its))
        if is_known:
            choices = sorted({choice for record in its for choice in record.choices})
            traits.append(Trait(family.field, family.topic, choices, LAGS_S[-len(its[0].images) :]))
    return tuple(traits)

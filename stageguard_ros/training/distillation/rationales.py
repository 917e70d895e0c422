"""A teacher's checked explanations, and the file in which they are kept."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from stageguard_ros.core.fields import Fields
from stageguard_ros.files.json_lines import read_lines, write_lines
from stageguard_ros.files.labels_file import MODEL_LABELLED, RULE_DERIVED
from stageguard_ros.files.stored import from_stored
from stageguard_ros.training.distillation.facts import Facts
from stageguard_ros.training.distillation.questions import FIELDS, SWITCH, Answer, Question, Teacher

RATIONALES_VERSION = 1
RATIONALES = "explanations.jsonl"

_NAMES = ("task", "episode", "stage", "teacher", "source")


@dataclass(frozen=True)
class Rationale:
    """`source` is rule-derived or model-labelled."""

    task: str
    episode: str
    stage: str
    teacher: str
    source: str
    time_s: float
    answer: Answer
    facts: Facts

    @classmethod
    def of(cls, episode: object, question: Question, answer: Answer, teacher: Teacher) -> Rationale:
        return cls.by(episode, question, answer, teacher.name, teacher.is_model)

    @classmethod
    def by(
        cls, episode: object, question: Question, answer: Answer, teacher: str, is_model: bool
    ) -> Rationale:
        names = question.task.name, str(episode), question.stage.name, teacher
        source = MODEL_LABELLED if is_model else RULE_DERIVED
        return cls(*names, source, question.time_s, answer, question.facts)

    @property
    def done(self) -> bool:
        return self.answer.decision == SWITCH

    @property
    def text(self) -> str:
        verdict = "done" if self.done else "not done"
        return f"{self.answer.evidence} {self.answer.condition} So it is {verdict}."


def write_rationales(path: Path, rationales: Iterable[Rationale]) -> None:
    rows = [{"version": RATIONALES_VERSION, **asdict(rationale)} for rationale in rationales]
    write_lines(path, ({**row.pop("answer"), **row} for row in rows))


def read_rationales(path: Path) -> list[Rationale]:
    return read_lines(path / RATIONALES if path.is_dir() else path, _parse, "distill")


def _parse(data: Any, where: str) -> Rationale:
    rationale = from_stored({**data, "answer": data}, Rationale, RATIONALES_VERSION, where)
    for name in (*_NAMES, *FIELDS):
        Fields(data, where, (), strict=False).text(name)  # People may edit this file.
    return rationale

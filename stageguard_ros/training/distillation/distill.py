"""Has a teacher explain the decisions in labelled demonstrations, and checks what it says."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from stageguard_ros.audit.stills import jpeg_base64
from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.cache import cached_reply, digest
from stageguard_ros.labelling.signals import read_signals
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.training.distillation.builtin import BuiltinTeacher
from stageguard_ros.training.distillation.questions import (
    Answer,
    Exchange,
    Question,
    Shot,
    Teacher,
    check,
    questions_of,
)
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.training.distillation.settings import TeacherSettings

_EARLIER_S = 1.5
_SHOT_SIDE = 512
_SHOT_RATE_HZ = 10.0


@dataclass(frozen=True)
class Distilled:
    rationales: list[Rationale]
    corrected: int
    dropped: Counter[str]  # By the objection that stood at the end.


def open_teacher(settings: TeacherSettings) -> Teacher:
    if settings.teacher == "builtin":
        if settings.teacher_model:
            raise StageGuardError(
                "the built-in teacher has no model; give --teacher local or a URL"
            )
        return BuiltinTeacher()
    if settings.teacher == "local":
        from stageguard_ros.training.distillation.local import LocalTeacher

        return LocalTeacher(settings.teacher_model)
    if settings.teacher.startswith(("http://", "https://")):
        from stageguard_ros.training.distillation.endpoint import EndpointTeacher

        return EndpointTeacher(settings.teacher, settings)
    raise StageGuardError("--teacher must be builtin, local, or a URL that starts with http")


def distill(
    data: LabelledData, grippers: Sequence[str], teacher: Teacher, tries: int, cache: Path
) -> Distilled:
    """A model's every reply goes into `cache` at once, so nothing is ever asked twice."""
    signals = []
    for source in tqdm(data.sources, desc="Reading", unit="episode"):
        with located(f"episode {source.entry.id}"):
            signals.append(read_signals(data.rig, source.entry.episode, grippers))
            source.check_duration(signals[-1].times_s[-1])
    asked = questions_of(data, signals)
    rationales, corrected, dropped = [], 0, Counter[str]()
    with tqdm(total=sum(map(len, asked)), desc="Asking", unit="decision") as bar:
        for source, its in zip(data.sources, asked, strict=True):
            for question in _with_shots(its, source, data.rig) if teacher.is_model else its:
                answer, objections = _ask(teacher, question, tries, cache)
                if answer:
                    rationales.append(Rationale.of(source.entry.id, question, answer, teacher))
                    corrected += bool(objections)
                else:
                    dropped[objections[-1].objection.partition(". ")[0].rstrip(".")] += 1
                bar.update()
    return Distilled(rationales, corrected, dropped)


def _ask(
    teacher: Teacher, question: Question, tries: int, cache: Path
) -> tuple[Answer | None, list[Exchange]]:
    earlier: list[Exchange] = []
    for _ in range(tries):
        reply = _reply(teacher, question, earlier, cache)
        if isinstance(verdict := check(reply, question), Answer):
            return verdict, earlier
        earlier.append(Exchange(reply, verdict))
    return None, earlier


def _reply(teacher: Teacher, question: Question, earlier: Sequence[Exchange], cache: Path) -> str:
    if not teacher.is_model:
        return teacher.reply(question, earlier)
    key = [teacher.name, question.brief(), [vars(each) for each in (*question.shots, *earlier)]]
    ask = partial(teacher.reply, question, earlier)
    return cached_reply(cache / f"{digest(key)[:32]}.json", ask, teacher=teacher.name)


def _with_shots(asked: Sequence[Question], source: Source, rig: Rig) -> list[Question]:
    """Each camera a moment before the decision, and at it."""
    wanted = sorted({q.time_s - lag for q in asked for lag in (_EARLIER_S, 0.0)})
    images: dict[float, list[str]] = {}
    latest: list[str] = []
    for observation in rig.observe(source.entry.episode, _SHOT_RATE_HZ):
        due = [t for t in wanted[len(images) :] if t <= observation.time_s + 0.05]
        if due and not observation.problem:
            with located(f"episode {source.entry.id}"):
                latest = [jpeg_base64(frame.load(), _SHOT_SIDE, 85) for frame in observation.frames]
            images |= dict.fromkeys(due, latest)

    def shots(time_s: float) -> Iterator[Shot]:
        for lag, when in ((_EARLIER_S, "a moment ago"), (0.0, "now")):
            for camera, jpeg in zip(rig.cameras, images.get(time_s - lag, latest), strict=False):
                yield Shot(f"Camera {json.dumps(camera)}, {when}:", jpeg)

    return [replace(question, shots=tuple(shots(question.time_s))) for question in asked]

"""Has a teacher explain the decisions in labelled demonstrations, and checks what it says."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from stageguard_ros.audit.stills import jpeg_base64
from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.files.progress import progress
from stageguard_ros.labelling.signals import read_signals
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.training.distillation.builtin import BuiltinTeacher
from stageguard_ros.training.distillation.questions import (
    Answer,
    Exchange,
    Question,
    Reply,
    Shot,
    Teacher,
    check,
    questions_of,
)
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.training.distillation.settings import TeacherSettings
from stageguard_ros.vlm.completions import REFUSED, WITHHELD, CutReplyError, all_are_cut

_EARLIER_S = 1.5
_SHOT_SIDE = 512
_SHOT_RATE_HZ = 10.0


class Replies(Protocol):
    needs_frames: bool

    def get(self, episode: str, question: Question, earlier: Sequence[Exchange]) -> Reply | None:
        """None if the teacher has yet to answer."""


@dataclass
class Distilled:
    rationales: list[Rationale] = field(default_factory=list)
    corrected: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # By the last objection.
    cut: Counter[str] = field(default_factory=Counter)  # By cause. A rerun asks these again.
    unasked: int = 0


def open_teacher(settings: TeacherSettings) -> Teacher:
    if settings.extra_fields and settings.teacher in ("builtin", "local"):
        raise StageGuardError("--extra-body is for an endpoint or batch files; leave it out")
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


def distill(data: LabelledData, grippers: Sequence[str], replies: Replies, tries: int) -> Distilled:
    signals = []
    for source in progress(data.sources, desc="Reading", unit="episode"):
        with located(f"episode {source.entry.id}"):
            signals.append(read_signals(data.rig, source.entry.episode, grippers))
            source.check_duration(signals[-1].times_s[-1])
    asked, result = questions_of(data, signals), Distilled()
    result.unasked = total = sum(map(len, asked))
    with progress(range(total), desc="Asking", unit="decision") as bar:
        for source, its in zip(data.sources, asked, strict=True):
            for question in _with_shots(its, source, data.rig) if replies.needs_frames else its:
                try:
                    _ask(replies, str(source.entry.id), question, tries, result)
                except CutReplyError as cut:
                    result.cut[str(cut)] += 1
                result.unasked -= 1
                bar.update()
                if all_are_cut(result.cut, total - result.unasked):
                    return result
    return result


def _ask(replies: Replies, episode: str, question: Question, tries: int, result: Distilled) -> None:
    earlier: list[Exchange] = []
    for _ in range(tries):
        if (reply := replies.get(episode, question, earlier)) is None:
            return
        if isinstance(verdict := check(reply.text, question), Answer):
            kept = Rationale.by(episode, question, verdict, reply.teacher, reply.is_model)
            result.rationales.append(kept)
            result.corrected += bool(earlier)
            return
        earlier.append(Exchange(reply.text, verdict))
    result.dropped[_cause(earlier[-1]).partition(". ")[0].rstrip(".")] += 1


def _cause(last: Exchange) -> str:
    if not last.reply.strip():
        return "The reply is empty, or only thinking"
    return last.reply[:200] if last.reply.startswith((REFUSED, WITHHELD)) else last.objection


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

"""The folder in which a model's every reply is kept, so that nothing is paid for twice."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stageguard_ros.core.fields import check_version
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.cache import REPLY_VERSION, digest
from stageguard_ros.files.stored import DAMAGED
from stageguard_ros.training.distillation.cut_replies import looks_cut
from stageguard_ros.training.distillation.questions import Answer, Exchange, Question, Reply, check

REQUEST_ID = re.compile(r"stageguard-[0-9a-f]{32}")  # Some services allow only 64 characters.


@dataclass(frozen=True)
class ReplyCache:
    """Live replies are named by the teacher and all that it saw, and imported ones by their id."""

    folder: Path
    extra_fields: Mapping[str, Any] = field(default_factory=dict)

    def request_id(self, episode: str, question: Question, earlier: Sequence[Exchange]) -> str:
        """It leaves out the frames, whose bytes vary with the decoder, and the model, which may
        reply under another name. Users' files of replies hold these ids, so it can never change."""
        moment = question.task.name, episode, question.stage.name, question.time_s
        objections = [exchange.objection for exchange in earlier]
        return f"stageguard-{self._key(*moment, question.brief(), objections)}"

    def live(
        self,
        teacher: str,
        question: Question,
        earlier: Sequence[Exchange],
        ask: Callable[[], str] = lambda: "",
    ) -> str:
        path = self._live_path(teacher, question, earlier)
        text, is_whole = _stored(path)
        if text and (is_whole or self._leads_to_an_answer(teacher, question, earlier)):
            return text
        if (text := ask()).strip():
            record = {"version": REPLY_VERSION, "teacher": teacher, "reply": text, "is_whole": True}
            write_json(path, record)
        return text

    def imported(self, custom_id: str) -> list[Reply]:
        """The latest import's come first."""
        path = self.folder / f"{custom_id}.json"
        try:
            record = json.loads(path.read_bytes())
            check_version(record["version"], REPLY_VERSION, path)
            return [Reply(str(each["reply"]), str(each["teacher"])) for each in record["replies"]]
        except (FileNotFoundError, *DAMAGED):
            return []

    def add(self, custom_id: str, replies: Iterable[Reply]) -> None:
        """Sorted, so that the order of lines and files decides nothing."""
        known = self.imported(custom_id)
        if (merged := list(dict.fromkeys([*sorted(replies), *known]))) != known:
            rows = [{"teacher": reply.teacher, "reply": reply.text} for reply in merged]
            record = {"version": REPLY_VERSION, "replies": rows}
            write_json(self.folder / f"{custom_id}.json", record)

    def _key(self, *parts: object) -> str:
        """The token limit is no part of it, as a whole reply does not depend on that."""
        return digest([*parts, self.extra_fields] if self.extra_fields else parts)[:32]

    def _live_path(self, teacher: str, question: Question, earlier: Sequence[Exchange]) -> Path:
        seen = [vars(each) for each in (*question.shots, *earlier)]
        return self.folder / f"{self._key(teacher, question.brief(), seen)}.json"

    def _leads_to_an_answer(
        self, teacher: str, question: Question, earlier: Sequence[Exchange]
    ) -> bool:
        """A cut reply that was made good on a later try is the only way to find that try."""
        text, is_whole = _stored(self._live_path(teacher, question, earlier))
        if isinstance(verdict := check(text, question), Answer):
            return is_whole
        later = [*earlier, Exchange(text, verdict)]
        return bool(text) and self._leads_to_an_answer(teacher, question, later)


def _stored(path: Path) -> tuple[str, bool]:
    """A live reply, if there is one, and whether the model finished it."""
    try:
        record = json.loads(path.read_bytes())
        text = str(record["reply"])
    except (OSError, *DAMAGED):
        return "", False
    return text, bool(record.get("is_whole")) or not looks_cut(text)

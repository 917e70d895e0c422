"""The folder in which a model's every reply is kept, so that nothing is paid for twice."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.fields import check_version
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.cache import REPLY_VERSION, cached_reply, digest
from stageguard_ros.files.stored import DAMAGED
from stageguard_ros.training.distillation.questions import Exchange, Question, Reply

REQUEST_ID = re.compile(r"stageguard-[0-9a-f]{32}")  # Some services allow only 64 characters.


def request_id(episode: str, question: Question, earlier: Sequence[Exchange]) -> str:
    """It leaves out the frames, whose bytes vary with the decoder, and the model, which may reply
    under another name. Users' files of replies hold these ids, so it can never change."""
    moment = question.task.name, episode, question.stage.name, question.time_s
    objections = [exchange.objection for exchange in earlier]
    return f"stageguard-{digest([*moment, question.brief(), objections])[:32]}"


@dataclass(frozen=True)
class ReplyCache:
    """Live replies are named by the teacher and all that it saw, and imported ones by their id."""

    folder: Path

    def live(
        self,
        teacher: str,
        question: Question,
        earlier: Sequence[Exchange],
        ask: Callable[[], str] = lambda: "",
    ) -> str:
        key = [teacher, question.brief(), [vars(each) for each in (*question.shots, *earlier)]]
        return cached_reply(self.folder / f"{digest(key)[:32]}.json", ask, teacher=teacher)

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

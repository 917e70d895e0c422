"""Replies from a teacher that answers in batch files, some time after it was asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.training.distillation.chat import messages, response_format
from stageguard_ros.training.distillation.questions import Answer, Exchange, Question, Reply, check
from stageguard_ros.training.distillation.reply_cache import REQUEST_ID, ReplyCache
from stageguard_ros.vlm.batch_requests import RequestFiles
from stageguard_ros.vlm.batch_results import read_results


@dataclass(frozen=True)
class Imported:
    answered: frozenset[str]
    failed: frozenset[str]  # Requests that no line of the files answers.
    failures: Counter[str]  # Those requests and the damaged lines, by cause.


def import_replies(paths: Sequence[Path], cache: ReplyCache, model: str) -> Imported:
    """Every reply is cached, even to a question that is not asked now: it may be for other
    episodes, or follow a reply that is yet to be imported. `model` names the unnamed."""
    results = [result for path in paths for result in read_results(path)]
    replies = defaultdict[str, set[Reply]](set)
    for result in results:
        if result.failure:
            continue
        if not (teacher := result.model or model):
            raise StageGuardError("a reply does not name its model; name it with --teacher-model")
        replies[result.custom_id].add(Reply(result.text, teacher))
    for custom_id in filter(REQUEST_ID.fullmatch, replies):  # The id becomes a file's name.
        cache.add(custom_id, replies[custom_id])
    failed = {(r.custom_id, r.failure) for r in results if r.custom_id not in replies}
    ids = frozenset(custom_id for custom_id, _ in failed if custom_id)
    return Imported(frozenset(replies), ids, Counter(sorted(cause for _, cause in failed)))


class BatchReplies:
    """A question with no reply in the cache goes into `requests`, for `model` to answer."""

    def __init__(self, cache: ReplyCache, model: str, requests: RequestFiles | None) -> None:
        self._cache, self._model, self._requests = cache, model, requests
        self.needs_frames = requests is not None
        self.asked: set[str] = set()
        self.waiting: dict[str, bool] = {}  # By request: whether it is a retry.

    def get(self, episode: str, question: Question, earlier: Sequence[Exchange]) -> Reply | None:
        def promise(reply: Reply) -> tuple[bool, bool]:
            """A batch that ran twice gives two replies. One may pass, or have been followed up."""
            if isinstance(verdict := check(reply.text, question), Answer):
                return True, True
            later = [*earlier, Exchange(reply.text, verdict)]
            retry = self._cache.request_id(episode, question, later)
            return False, bool(self._cache.imported(retry))

        self.asked.add(custom_id := self._cache.request_id(episode, question, earlier))
        if replies := self._cache.imported(custom_id):
            return max(replies, key=promise)
        if self._requests and (text := self._cache.live(self._model, question, earlier)):
            # An import decodes no frames, so it can find this reply only by its id.
            self._cache.add(custom_id, [reply := Reply(text, self._model)])
            return reply
        self.waiting[custom_id] = bool(earlier)
        if self._requests:
            chat, form = messages(question, earlier), response_format(question)
            self._requests.add(custom_id, {"messages": chat, "response_format": form})
        return None

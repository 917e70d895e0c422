"""Replies from a teacher that answers at once."""

from collections.abc import Sequence
from functools import partial

from stageguard_ros.training.distillation.questions import Exchange, Question, Reply, Teacher
from stageguard_ros.training.distillation.reply_cache import ReplyCache


class LiveReplies:
    def __init__(self, teacher: Teacher, cache: ReplyCache) -> None:
        self._teacher, self._cache = teacher, cache
        self.needs_frames = teacher.is_model

    def get(self, episode: str, question: Question, earlier: Sequence[Exchange]) -> Reply:
        name, ask = self._teacher.name, partial(self._teacher.reply, question, earlier)
        if not self._teacher.is_model:
            return Reply(ask(), name, is_model=False)
        imported = self._cache.imported(self._cache.request_id(episode, question, earlier))
        own = next((reply for reply in imported if reply.teacher == name), None)
        return own or Reply(self._cache.live(name, question, earlier, ask), name)

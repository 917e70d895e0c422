"""A teacher behind an OpenAI-compatible endpoint, such as vLLM's."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.learning.teaching.questions import (
    CONTINUE,
    FIELDS,
    NO_STAGE,
    SWITCH,
    Exchange,
    Question,
    inert,
)
from stageguard_ros.learning.teaching.settings import TeacherSettings

_FIXES = {
    401: "set the key in ${key}",
    403: "check the key in ${key}",
    404: "check the URL, which usually ends in /v1, and --teacher-model",
    429: "lower --requests-per-minute, or check the quota",
}


@dataclass
class _Pace:
    interval_s: float
    _next_s: float = 0.0

    def wait(self, _: object) -> None:
        time.sleep(max(0.0, self._next_s - time.monotonic()))
        self._next_s = time.monotonic() + self.interval_s


def _schema(question: Question) -> dict[str, Any]:
    """It fixes the answer's form and not its content, so the check still has something to find."""
    stages = [*(stage.name for stage in question.task.leaves), NO_STAGE]
    properties: dict[str, Any] = {field: {"type": "string"} for field in FIELDS}
    properties["decision"]["enum"], properties["next_stage"]["enum"] = [CONTINUE, SWITCH], stages
    schema = {
        "type": "object",
        "properties": properties,
        "required": FIELDS,
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }


class EndpointTeacher:
    """The client retries time-outs, 429s and server errors, and heeds `Retry-After`."""

    is_model = True

    def __init__(self, url: str, settings: TeacherSettings) -> None:
        parts = urlsplit(url)
        if parts.username or parts.password or parts.query:
            raise StageGuardError(
                f"the teacher's URL must hold no key or query; put the key in ${settings.key_env}"
            )
        self._url, self._settings = url, settings
        self._key = os.environ.get(settings.key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise StageGuardError(f"${settings.key_env} holds odd characters; set the key again")
        pace = _Pace(60 / settings.requests_per_minute if settings.requests_per_minute else 0.0)
        self._client = openai.OpenAI(
            base_url=url,
            # Always given, or the client would send $OPENAI_API_KEY to whichever server this is.
            api_key=self._key or "none",
            timeout=settings.timeout_s,
            max_retries=settings.retries,
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [pace.wait]}),
        )
        self._takes_schema = True
        self.name = settings.teacher_model or self._only_model()

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        content: list[dict[str, Any]] = []
        for shot in question.shots:
            image = {"url": f"data:image/jpeg;base64,{shot.jpeg}"}
            content += [
                {"type": "text", "text": inert(shot.caption)},
                {"type": "image_url", "image_url": image},
            ]
        form = f"Reply with one JSON object with the keys {', '.join(FIELDS)}."
        content.append({"type": "text", "text": f"{inert(question.brief())} {form}"})
        messages: list[Any] = [{"role": "user", "content": content}]
        for exchange in earlier:
            messages.append({"role": "assistant", "content": inert(exchange.reply) or "..."})
            messages.append(
                {"role": "user", "content": f"{inert(exchange.objection)} Answer again."}
            )
        try:
            return self._hidden(self._complete(messages, question) or "")
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, IndexError) as error:
            raise self._explained(error) from None

    def _complete(self, messages: list[Any], question: Question) -> str | None:
        request: dict[str, Any] = {"model": self.name, "messages": messages, "temperature": 0}
        request["max_tokens"] = self._settings.max_tokens
        if self._takes_schema:
            request["response_format"] = _schema(question)
        try:
            text: str | None = (
                self._client.chat.completions.create(**request).choices[0].message.content
            )
        except (openai.BadRequestError, openai.UnprocessableEntityError):
            if not self._takes_schema:
                raise
            self._takes_schema = False  # Not every server can hold a model to a schema.
            return self._complete(messages, question)
        return text

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self._client.models.list().data]
        except (openai.OpenAIError, ValueError, AttributeError, TypeError) as error:
            raise self._explained(error) from None
        if len(names) != 1:
            raise StageGuardError(
                f"{self._url} serves {listing(names)}; choose with --teacher-model"
            )
        return names[0]

    def _hidden(self, text: str) -> str:
        """Some servers repeat the key in what they send back."""
        return text.replace(self._key, "***") if self._key else text

    def _explained(self, error: Exception) -> StageGuardError:
        if isinstance(error, openai.APITimeoutError):
            problem = f"did not answer in {self._settings.timeout_s:g} s; raise --timeout-s"
        elif isinstance(error, openai.APIConnectionError):
            problem = "cannot be reached; check the URL and that the server is running"
        elif isinstance(error, openai.APIStatusError):
            fix = _FIXES.get(
                error.status_code, "see its log, and check that the model takes images"
            )
            said = " ".join(self._hidden(error.response.text).split())[:300]
            problem = (
                f"answered {error.status_code} ({said}); {fix.format(key=self._settings.key_env)}"
            )
        else:
            problem = (
                "does not answer as the OpenAI API does; check the URL, which usually ends in /v1"
            )
        return StageGuardError(f"the teacher at {self._url} {problem}")

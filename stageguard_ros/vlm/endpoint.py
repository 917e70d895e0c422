"""A model behind an OpenAI-compatible endpoint, such as vLLM's."""

import os
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.vlm.settings import EndpointSettings

_FIXES = {
    401: "set the key in ${key}",
    403: "check the key in ${key}",
    404: "check the URL, which usually ends in /v1, and {flag}",
    429: "lower --requests-per-minute, or check the quota",
}


@dataclass
class _Pace:
    interval_s: float
    _next_s: float = 0.0

    def wait(self, _: object) -> None:
        time.sleep(max(0.0, self._next_s - time.monotonic()))
        self._next_s = time.monotonic() + self.interval_s


class Endpoint:
    """The client retries time-outs, 429s and server errors, and heeds `Retry-After`.

    `flag` is the option by which the user chooses the model.
    """

    def __init__(self, url: str, model: str, flag: str, settings: EndpointSettings) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise StageGuardError("an endpoint's URL starts with http:// or https://; correct it")
        if parts.username or parts.password or parts.query:
            raise StageGuardError(
                f"the endpoint's URL must hold no key or query; put the key in ${settings.key_env}"
            )
        self._url, self._flag, self._settings = url, flag, settings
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
        self.model = model or self._only_model()

    def complete(self, messages: list[Any], schema: dict[str, Any] | None = None) -> str:
        try:
            return self._hidden(self._complete(messages, schema))
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, IndexError) as error:
            raise self._explained(error) from None

    def _complete(self, messages: list[Any], schema: dict[str, Any] | None) -> str:
        request: dict[str, Any] = {"model": self.model, "messages": messages, "temperature": 0}
        request["max_tokens"] = self._settings.max_tokens
        if schema and self._takes_schema:
            request["response_format"] = schema
        try:
            reply = self._client.chat.completions.create(**request)
        except (openai.BadRequestError, openai.UnprocessableEntityError):
            if "response_format" not in request:
                raise
            self._takes_schema = False  # Not every server can hold a model to a schema.
            return self._complete(messages, schema)
        return str(reply.choices[0].message.content or "")

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self._client.models.list().data]
        except (openai.OpenAIError, ValueError, AttributeError, TypeError) as error:
            raise self._explained(error) from None
        if len(names) != 1:
            raise StageGuardError(f"{self._url} serves {listing(names)}; choose with {self._flag}")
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
            fix = _FIXES.get(error.status_code, "see its log, and check that it takes images")
            said = " ".join(self._hidden(error.response.text).split())[:300]
            fix = fix.format(key=self._settings.key_env, flag=self._flag)
            problem = f"answered {error.status_code} ({said}); {fix}"
        else:
            problem = (
                "does not answer as the OpenAI API does; check the URL, which usually ends in /v1"
            )
        return StageGuardError(f"the model at {self._url} {problem}")

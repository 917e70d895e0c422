"""A model behind an OpenAI-compatible endpoint, such as vLLM's."""

import json
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.vlm.completions import (
    TokenLimitError,
    error_field,
    error_message,
    reply_in_error,
    reply_text,
)
from stageguard_ros.vlm.request_fields import RequestFields, is_about_too_many_tokens
from stageguard_ros.vlm.retries import LONGEST_WAIT_S, Backoff, FailedRequestError
from stageguard_ros.vlm.settings import EndpointSettings

_FIXES = {
    401: "set the key in ${key}",
    403: "check the key in ${key}",
    404: "check the URL, which usually ends in /v1, and {flag}",
    429: "lower --requests-per-minute, or check the quota",
}
_RESUME = "The replies so far are kept, and the same command goes on from them"
_NOT_THE_API = (ValueError, LookupError, AttributeError, TypeError, RecursionError)
_FAILURES = (FailedRequestError, openai.OpenAIError, *_NOT_THE_API)

_log = logging.getLogger(__name__)


@dataclass
class _Pace:
    interval_s: float
    _next_s: float = 0.0

    def wait(self, _: object) -> None:
        time.sleep(max(0.0, self._next_s - time.monotonic()))
        self._next_s = time.monotonic() + self.interval_s


class Endpoint:
    """It sends one request at a time, so a wait for a rate limit holds up the whole run.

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
            max_retries=0,  # Its own retries read no delay from a body, and last only seconds.
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [pace.wait]}),
        )
        self._fields = RequestFields(settings)
        self.model = model or self._only_model()

    def complete(self, messages: list[Any], schema: dict[str, Any] | None = None) -> str:
        """The reply without its thinking. One that the model did not finish is a CutReplyError."""
        while True:
            try:
                return self._hidden(self._complete(messages, schema))
            except TokenLimitError as cut:
                if not (cut.was_thinking and self._fields.allow_more_thinking()):
                    raise
            except _FAILURES as error:
                raise self._explained(error) from None

    def _complete(self, messages: list[Any], schema: dict[str, Any] | None) -> str:
        create = self._client.chat.completions.with_raw_response.create
        fields = self._fields.of(schema)
        send = partial(create, model=self.model, messages=messages, extra_body=fields)
        try:
            return reply_text(self._patiently(send))
        except FailedRequestError as error:
            if not error.is_bad_request:
                raise
            if text := reply_in_error(error.body):
                return text
            if not self._fields.give_way(fields, error.text.lower()):
                raise
        return self._complete(messages, schema)

    def _patiently(self, send: Callable[[], Any]) -> Any:
        backoff = Backoff(self._settings.retries)
        while True:
            try:
                return self._body_of(send)
            except (FailedRequestError, openai.APIConnectionError) as error:
                if (wait_s := backoff.next_s(error)) is None:
                    raise
                cause = _cause(error)
            _log.warning("The endpoint %s. Waiting %.4g s; Ctrl-C loses no reply.", cause, wait_s)
            time.sleep(wait_s)

    def _body_of(self, send: Callable[[], Any]) -> Any:
        try:
            response = send()
        except openai.APIStatusError as error:
            response, status = error.response, error.status_code
        else:
            if not (body := json.loads(response.text)).get("error"):
                return body
            # A gateway that has already sent its 200 can report a failure only in the body.
            status = code if isinstance(code := error_field(body, "code"), int) else 502
        raise FailedRequestError(status, self._hidden(response.text), response.headers)

    def _only_model(self) -> str:
        try:
            served = self._patiently(self._client.models.with_raw_response.list)
            names = [str(model["id"]) for model in served["data"]]
        except _FAILURES as error:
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
        elif isinstance(error, FailedRequestError):
            problem = f"answered {error.status} ({error_message(error.body)}); {self._fix(error)}"
        else:
            problem = (
                "does not answer as the OpenAI API does; check the URL, which usually ends in /v1"
            )
        return StageGuardError(f"the model at {self._url} {problem}")

    def _fix(self, error: FailedRequestError) -> str:
        if error.is_quota_exhausted:
            return f"its quota is used up, so add credit or wait until it is renewed. {_RESUME}"
        if (delay_s := error.delay_s or 0.0) >= LONGEST_WAIT_S:
            return f"it asks for a wait of {delay_s / 3600:.1f} hours, so come back then. {_RESUME}"
        if error.is_bad_request and is_about_too_many_tokens(error.text.lower()):
            return "lower --max-tokens, or give the model a longer context or a higher rate limit"
        if error.is_bad_request and self._settings.extra_fields:
            return "check --extra-body, and that it takes images"
        fix = _FIXES.get(error.status, "see its log, and check that it takes images")
        fix = fix.format(key=self._settings.key_env, flag=self._flag)
        return f"{fix}. {_RESUME}" if error.may_pass else fix


def _cause(error: Exception) -> str:
    if not isinstance(error, FailedRequestError):
        return "did not answer"
    return "is at its rate limit" if error.status == 429 else f"answered {error.status}"

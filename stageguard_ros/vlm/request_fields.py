"""A request's fields beside its messages, adapted to what the server turns out to take."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from stageguard_ros.vlm.settings import EndpointSettings

_LIMITS = ("max_tokens", "max_completion_tokens")
_THINKING_TOKENS = 32768
_GROWTH = 4
_TOO_MANY = re.compile(r"too large|at most|exceed|maximum|range|less than")
_SCHEMA = re.compile(r"response_format|json_schema")

_log = logging.getLogger(__name__)


def with_extras(own: Mapping[str, Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    """The user's fields win, and a null removes one. Their token limit replaces either of ours."""
    replaced = _LIMITS if any(extras.get(name) for name in _LIMITS) else ()
    merged = {name: value for name, value in own.items() if name not in replaced} | dict(extras)
    return {name: value for name, value in merged.items() if value is not None}


def is_about_too_many_tokens(objection: str) -> bool:
    return "token" in objection and bool(_TOO_MANY.search(objection))


class RequestFields:
    """It starts with `max_tokens`. A reasoning model refuses that aloud, whereas some servers that
    lack `max_completion_tokens` ignore it, and would write without a limit."""

    def __init__(self, settings: EndpointSettings) -> None:
        self._extras = settings.extra_fields
        self._refused: set[str] = set()
        self._least = self._limit = settings.max_tokens
        # A limit that the user chose is a limit on what they pay.
        is_chosen = self._limit != EndpointSettings.max_tokens or self._extras.keys() & _LIMITS
        self._most = self._limit if is_chosen else _THINKING_TOKENS

    def of(self, schema: Mapping[str, Any] | None) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        own = {limit: self._limit, "temperature": 0, "response_format": schema}
        return with_extras({k: v for k, v in own.items() if k not in self._refused}, self._extras)

    def allow_more_thinking(self) -> bool:
        if self._limit == self._most:
            return False
        self._limit *= _GROWTH
        _log.info("The model's thinking met the token limit, which is now %d.", self._limit)
        return True

    def give_way(self, sent: Mapping[str, Any], objection: str) -> bool:
        """Change what the server objects to. False if that is not ours to change."""
        is_too_many = is_about_too_many_tokens(objection)
        if is_too_many and self._limit > self._least:
            self._most = self._limit = self._limit // _GROWTH
            _log.info("The server refuses so many tokens, so the limit is %d again.", self._limit)
            return True
        named = ["response_format"] if _SCHEMA.search(objection) else []
        if not is_too_many:
            named += [name for name in ("max_tokens", "temperature") if name in objection]
            named.append("response_format")  # A server may refuse a schema in any words.
        if not (ours := [name for name in named if name in sent and name not in self._extras]):
            return False
        self._refused.add(ours[0])
        _log.info("The server refused the request, so it is asked without %s.", ours[0])
        return True

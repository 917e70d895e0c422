"""How long to wait before a failed request is repeated, and when waiting is of no use."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import Any

LONGEST_WAIT_S = 3600.0

_BUSY = (429, 503, 529)
_BUSY_BACKOFF_S = 5.0, 120.0  # The first and the longest. Four of them outlast a minute's window.
_OTHER_BACKOFF_S = 0.5, 8.0
_TOLD_WAITS_PER_RETRY = 5

_UNITS_S = {"ms": 1e-3, "milli": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS_S)})[a-z]*"
# "Try again in 6m0s", "retry after 20 seconds", and the `retryDelay` of Google's RetryInfo.
_DELAY = re.compile(
    rf"(?:(?:try again|retry) (?:in|after)|retryDelay)[\\\"': ]+((?:{_AMOUNT} ?)+)", re.IGNORECASE
)
# By code, as Gemini words a minute's limit just as OpenAI words an empty account. For a day's
# quota, Gemini may still name a delay of seconds.
_EXHAUSTED = re.compile(r"insufficient_quota|PerDay|per-day")


class FailedRequestError(Exception):
    """An endpoint's own account of why it gave no completion."""

    def __init__(self, status: int, text: str, headers: Mapping[str, str]) -> None:
        super().__init__(status)
        self.status, self.text = status, text
        in_text = [_seconds(found[1]) for found in _DELAY.finditer(text)]
        self.delay_s = max([*_header_delays_s(headers), *in_text], default=None)

    @cached_property
    def body(self) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(self.text)
        return self.text

    @property
    def is_bad_request(self) -> bool:
        return self.status in (400, 413, 422) or self.is_over_rate_limit

    @property
    def is_over_rate_limit(self) -> bool:
        """This one request is more than a minute's tokens, so it will never pass."""
        return self.status == 429 and "Request too large" in self.text

    @property
    def is_quota_exhausted(self) -> bool:
        return self.status == 402 or (self.status == 429 and bool(_EXHAUSTED.search(self.text)))

    @property
    def may_pass(self) -> bool:
        is_passing = self.status in (408, 409, 429) or self.status >= 500
        is_soon = (self.delay_s or 0.0) < LONGEST_WAIT_S
        return is_passing and is_soon and not (self.is_quota_exhausted or self.is_bad_request)


@dataclass
class Backoff:
    """The waits of one request."""

    retries: int
    _guessed: int = field(default=0, init=False)
    _told: int = field(default=0, init=False)

    def next_s(self, error: Exception) -> float | None:
        """None to give up. Any other error than a `FailedRequestError` is a lost connection."""
        first_s, longest_s = _OTHER_BACKOFF_S
        if isinstance(error, FailedRequestError):
            if not error.may_pass:
                return None
            if error.status == 429 and error.delay_s is not None:
                # Others who share the key may take the turn, and that is no sign of a fault.
                self._told += 1
                is_spent = self._told > self.retries * _TOLD_WAITS_PER_RETRY
                return None if is_spent else error.delay_s or 1.0  # Gemini rounds down, to "0s".
            if error.delay_s:
                first_s = longest_s = error.delay_s
            elif error.status in _BUSY:
                first_s, longest_s = _BUSY_BACKOFF_S
        self._guessed += 1
        if self._guessed > self.retries:
            return None
        return min(first_s * 2.0 ** (self._guessed - 1), longest_s)


def _seconds(duration: str) -> float:
    amounts = re.findall(_AMOUNT, duration.lower())
    return sum(float(number) * _UNITS_S[unit] for number, unit in amounts)


def _header_delays_s(headers: Mapping[str, str]) -> list[float]:
    for name, unit_s in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return [float(value) * unit_s]
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return [max(0.0, mktime_tz(date) - time.time())]
    return []

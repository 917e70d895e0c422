"""Checked access to mappings that users typed."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Mapping
from typing import Any

from stageguard_ros.core.errors import StageGuardError, brief, listing

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _as_text(value: object) -> str:
    """A collection is never spelt out, since it may be huge."""
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return str(value)


def to_truth(value: object) -> bool | None:
    """None for what YAML does not spell a Boolean with."""
    return _TRUTHS.get(_as_text(value).strip().lower())


def to_number(value: object, what: str) -> float:
    text = _as_text(value)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or "_" in text:
        raise StageGuardError(f"{what} is {brief(text, 40)!r}; write a plain number such as 2.5")
    return number


def check_version(version: float, newest: int, where: object) -> None:
    if version not in range(1, newest + 1):
        raise StageGuardError(
            f"{where} has format version {version:g}, and this StageGuard reads up to "
            f"version {newest}; upgrade StageGuard"
        )


class Fields:
    """One mapping. Unknown keys are errors, because a misspelt key would silently do nothing.

    `strict` is false for what StageGuard wrote itself, to which a later release may add keys.
    """

    def __init__(
        self, data: object, where: str, known: Collection[str], strict: bool = True
    ) -> None:
        if not isinstance(data, Mapping):
            raise StageGuardError(f"{where} must be a mapping with the keys {listing(known)}")
        for key in data:
            if strict and key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"use {listing(known)}"
                raise StageGuardError(f"{where} has the unknown key '{key}'; {hint}")
        self._data = data
        self._where = where
        self._strict = strict

    def child(self, data: object, where: str, known: Collection[str]) -> Fields:
        return Fields(data, where, known, self._strict)

    def __contains__(self, key: str) -> bool:
        return self._data.get(key) not in (None, "")

    def require_version(self, newest: int) -> None:
        check_version(self.number("version", newest), newest, self._where)

    def text(self, key: str, default: str | None = None) -> str:
        value = self._get(key, default)
        if not isinstance(value, str) or not (value.strip() or default is not None):
            raise StageGuardError(f"'{key}' in {self._where} must be text")
        return " ".join(value.split())

    def texts(self, key: str) -> tuple[str, ...]:
        value = self._get(key, [])
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
            raise StageGuardError(f"'{key}' in {self._where} must be a list of names")
        return tuple(item.strip() for item in values)

    def number(self, key: str, default: float | None = None) -> float:
        return to_number(self._get(key, default), f"'{key}' in {self._where}")

    def flag(self, key: str) -> bool:
        if (truth := to_truth(self._get(key, False))) is None:
            raise StageGuardError(f"'{key}' in {self._where} must be true or false")
        return truth

    def says(self, key: str, words: Collection[str]) -> bool:
        return _as_text(self._get(key, "")).strip().lower() in words

    def duration_s(self, key: str) -> float | None:
        if key not in self:
            return None
        if (seconds := self.number(key)) <= 0:
            raise StageGuardError(f"'{key}' in {self._where} must be above 0, or left out")
        return seconds

    def items(self, key: str) -> list[Any]:
        value = self._get(key, None)
        if not isinstance(value, list) or not value:
            raise StageGuardError(f"'{key}' in {self._where} must be a list with an entry or more")
        return value

    def mapping(self, key: str) -> Mapping[str, Any]:
        value = self._get(key, {})
        if not isinstance(value, Mapping):
            raise StageGuardError(f"'{key}' in {self._where} must map names to their settings")
        return value

    def _get(self, key: str, default: object) -> Any:
        if key in self:
            return self._data[key]
        if default is None:
            raise StageGuardError(f"{self._where} has no '{key}'; add it")
        return default

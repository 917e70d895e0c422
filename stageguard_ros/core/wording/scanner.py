"""An instruction as a row of words, and a position in it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

Words = tuple[str, ...]
Table = Mapping[Words, str]

COMMA = ","

_LONGEST_PHRASE = 9
_TOKEN = re.compile(r"(?<=\w)'[^\W\d_]+|(?<!\w)-?\d+(?:\.\d+)?(?!\w)|[^\W_]+|[^\s_\-\"'*“”«»]")
_PAUSES = frozenset(",.;:!?()\u2013\u2014")
_LOOKALIKES = str.maketrans("\u2018\u2019\u02bc`\u00b4\u2010\u2011\u2212", "'''''---")


@lru_cache(maxsize=256)
def _normalised(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES)).replace("->", "\u2192")
    return "".join(each for each in text if unicodedata.category(each) != "Cf")


def plain(text: str) -> str:
    """The text, give or take case, spacing and final punctuation."""
    return " ".join(_normalised(text).casefold().split()).rstrip(" .!;,\u3002")


def split(phrase: str) -> Words:
    """A phrase of the lexicon, which may be the end of a word, as "'s" is."""
    return (phrase,) if phrase.startswith("'") else tuple(_TOKEN.findall(phrase))


class Scanner:
    """Every pause is a `COMMA`. Any other symbol is a word, so that none is overlooked."""

    def __init__(self, text: str) -> None:
        self._text = _normalised(text)
        self._tokens = list(_TOKEN.finditer(self._text))
        self.words = tuple(COMMA if t[0] in _PAUSES else t[0].casefold() for t in self._tokens)
        self.at = 0

    def word(self, ahead: int = 0) -> str:
        """Empty past the end."""
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def peek(self, table: Table, ahead: int = 0) -> tuple[str, int]:
        """The meaning and length of the table's longest phrase that starts there, or length 0."""
        start = self.at + ahead
        for length in range(min(_LONGEST_PHRASE, len(self.words) - start), 0, -1):
            if meaning := table.get(self.words[start : start + length]):
                return meaning, length
        return "", 0

    def sees(self, table: Table, ahead: int = 0) -> int:
        return self.peek(table, ahead)[1]

    def take(self, table: Table) -> str:
        meaning, length = self.peek(table)
        self.at += length
        return meaning

    def skip(self) -> str:
        self.at += 1
        return self.words[self.at - 1]

    def since(self, start: int) -> str:
        """The writer's own words, from word number `start` up to here."""
        return self._text[self._tokens[start].start() : self._tokens[self.at - 1].end()]

"""A noun phrase, and whether it can name the same thing as another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.scanner import Scanner

_PRONOUN = "it"
_ONE = "one"


@dataclass(frozen=True)
class Noun:
    """`head` and `modifiers` are in the lexicon's words, and `said` is the head as it was written.

    `packaging` is the "can" of "a can of soup", and `whole` the "pot" of "the pot's handle".
    A noun that `ends_in_side`, as "the box on the left" does, may have taken it from the verb.
    """

    head: str
    modifiers: frozenset[str] = frozenset()
    plural: bool = False
    packaging: str = ""
    said: str = ""
    text: str = field(default="", compare=False)
    whole: Noun | None = field(default=None, compare=False)
    ends_in_side: bool = field(default=False, compare=False)

    @classmethod
    def pronoun(cls, text: str) -> Noun:
        return cls(_PRONOUN, text=text)

    @classmethod
    def of(cls, words: Sequence[str]) -> Noun:
        # In "slot 2" and "tray B" the last word is a label.
        last = _canonical(words[-1:])[-1]
        is_label = words[-1] != _ONE and (len(last) == 1 or last.isdigit())
        labels, words = ([last], words[:-1]) if is_label and len(words) > 1 else ([], words)
        said = _singular(words[-1])
        *modifiers, head = _canonical([*words[:-1], said])
        kinds, packaging = lexicon().kinds, ""
        if modifiers and head in kinds["packaging"] and modifiers[-1] in kinds["goods"]:
            packaging, head = head, modifiers.pop()
        return cls(head, frozenset(modifiers + labels) - {head}, said != words[-1], packaging, said)

    @property
    def is_pronoun(self) -> bool:
        return self.head == _PRONOUN

    def is_a(self, kind: str) -> bool:
        return self.head in lexicon().kinds[kind]

    def having(self, *modifiers: str) -> Noun:
        return replace(self, modifiers=self.modifiers | {*modifiers})

    def part_of(self, whole: Noun) -> Noun:
        """As in "the drawer of the cabinet", "a can of soup" or "the burner of the stove"."""
        if self.is_a("packaging") and whole.is_a("goods") and not whole.packaging:
            return replace(whole.having(*self.modifiers), packaging=self.head, plural=self.plural)
        if self.head == whole.head and self.said != whole.said:
            return self.having(*whole.modifiers)
        # The left drawer of the top cabinet is not the top drawer of the left one.
        part = self.having(whole.head, *(f"{each} {whole.head}" for each in whole.modifiers))
        return replace(part, whole=whole)

    def equals(self, other: Noun) -> bool:
        return self.fits(other) and other.fits(self)

    def fits(self, other: Noun) -> bool:
        """Whether this says nothing of a thing that `other` does not say too."""
        words = lexicon()
        heads = {self.head, *words.general.get(self.head, ())}
        is_packaging = self.head == other.packaging and not self.packaging
        is_one = self.said == _ONE and bool(self.modifiers)  # "The left one."
        usual = words.usual.get(other.head, set())
        if other.modifiers & (usual | words.kinds["material"]):
            usual = set()
        return (
            (other.head in heads or is_packaging or is_one)
            and self.modifiers - usual <= other.modifiers
            and self.plural == other.plural
            and len({self.packaging, other.packaging} - {""}) < 2
        )


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us")):
        return word
    return word[:-2] if word.endswith(("xes", "ches", "shes", "sses")) else word[:-1]


def _canonical(words: Sequence[str]) -> list[str]:
    scanner, found = Scanner(" ".join(words)), []
    while scanner.word():
        found += (scanner.take(lexicon().synonyms) or scanner.skip()).split()
    return found or [*words]

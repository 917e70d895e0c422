"""Reads `lexicon.ini` into tables of phrases."""

import re
from collections.abc import Iterator, Mapping
from configparser import ConfigParser
from functools import cache
from itertools import product
from pathlib import Path

from stageguard_ros.core.wording.scanner import Table, Words, split

_CHOICE = re.compile(r"\(([^()]*)\)")


def _phrases(value: str) -> Iterator[str]:
    for pattern in value.split(","):
        for parts in product(*(part.split("|") for part in _CHOICE.split(pattern))):
            yield " ".join("".join(parts).split())


def _table(section: Mapping[str, str]) -> Table:
    return {split(each): key for key, value in section.items() for each in _phrases(value)}


def _actions(section: Mapping[str, str]) -> dict[tuple[str, str], str]:
    entries = ((each.partition(" +"), key) for key in section for each in _phrases(section[key]))
    return {(verb, particle): action for (verb, _, particle), action in entries}


def _regular_participles(verb: str) -> list[str]:
    """It also makes forms that are no words, which nobody will write."""
    stems = verb.removesuffix("e"), verb + verb[-1]
    return [*(stem + end for stem in stems for end in ("ed", "ing")), verb[:-1] + "ied"]


class Lexicon:
    def __init__(self, path: Path) -> None:
        file = ConfigParser(interpolation=None, delimiters=("=",))
        file.read_string(path.read_text(encoding="utf-8"))

        def words(*keys: str) -> Table:
            return _table({key: file["words"][key] for key in keys})

        self.particles, self.relations = _table(file["particles"]), _table(file["relations"])
        self.sides, self.manners = _table(file["sides"]), _table(file["manners"])
        self.synonyms = _table(file["synonyms"])
        self.kinds = {key: {*_phrases(value)} for key, value in file["kinds"].items()}
        self.general = {key: {*_phrases(value)} for key, value in file["general"].items()}
        self.usual = {key: {*_phrases(value)} for key, value in file["usual"].items()}
        self.articles, self.pronouns = words("articles"), words("pronouns")
        self.relatives, self.joints = words("relatives"), words("joints")
        self.negations, self.hedges = words("negations"), words("hedges")
        self.courtesies, self.fillers = words("courtesies"), words("courtesies", "fillers")
        self.openers, self.asides = words("openers"), words("asides")
        self.copulas, self.containing = words("copulas"), words("containing")
        self.causatives = words("causatives")
        self.function_words: Table = {
            **self.particles,
            **self.relations,
            **self.manners,
            **self.fillers,
            **words("articles", "pronouns", "joints", "negations", "hedges", "copulas"),
            **self.containing,
        }
        # By kind of thing, with "" for any: the action of each verb and particle.
        self.actions = {
            name.partition(" of ")[2]: _actions(file[name])
            for name in file
            if name.startswith("verbs")
        }
        self.verbs: dict[Words, str] = {}
        self.participles: dict[Words, str] = {}
        for verb in sorted({verb for its in self.actions.values() for verb, _ in its} - {"be"}):
            first, *rest = split(verb)
            irregular = file["irregular"].get(first, "").replace(",", " ").split()
            for form in (*_regular_participles(first), *irregular):
                self.participles[(form, *rest)] = verb
            for form in (first, first + "s", first + "es"):
                self.verbs[(form, *rest)] = verb
        self.verbs = self.participles | self.verbs


@cache
def lexicon() -> Lexicon:
    return Lexicon(Path(__file__).with_name("lexicon.ini"))

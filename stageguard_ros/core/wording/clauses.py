"""Splits an instruction into clauses, and gives each word of a clause its role."""

from dataclasses import dataclass, field

from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.noun import Noun
from stageguard_ros.core.wording.noun_reader import is_content, read_noun, read_side, starts_noun
from stageguard_ros.core.wording.scanner import COMMA, Scanner

BE = "be"

_OPEN_VERBS = ("", BE, "get")  # A participle may follow them: "get the stove lit".
_MOVING = ("move", "push", "pull", "turn")
_AT_A_SIDE = ("to", "on", "at", "onto", "near", "next to")


@dataclass
class Clause:
    """`phrases` are prepositional: a relation and its noun."""

    verb: str = ""
    object: Noun | None = None
    particles: list[str] = field(default_factory=list)
    phrases: list[tuple[str, Noun]] = field(default_factory=list)
    manners: list[str] = field(default_factory=list)
    negated: bool = False
    leftovers: list[str] = field(default_factory=list)


def read_clauses(text: str) -> list[Clause]:
    return _Reader(text).read()


class _Reader:
    """Each rule takes some words and returns true, or takes none."""

    def __init__(self, text: str) -> None:
        self._scanner, self._words = Scanner(text), lexicon()
        self._clauses = [Clause()]
        self._object_led = False

    def read(self) -> list[Clause]:
        rules = [self._filler, self._joint, self._doubt, self._tool]
        rules += [self._verb, self._preposition, self._noun]
        while self._scanner.word():
            if not any(rule() for rule in rules):
                self._clause.leftovers.append(self._scanner.skip())
        return [clause for clause in self._clauses if clause != Clause()]

    @property
    def _clause(self) -> Clause:
        return self._clauses[-1]

    def _filler(self) -> bool:
        scanner, words, clause = self._scanner, self._words, self._clause
        length = scanner.sees(words.fillers)
        if not clause.verb and not clause.object:
            length = max(length, scanner.sees(words.openers))
        if not scanner.at and scanner.word().isdigit() and scanner.word(1) == COMMA:
            length = 1  # The number of an item in a list.
        if not length and scanner.sees(words.asides):
            is_before_verb = not clause.verb and scanner.sees(words.verbs, 1)
            length = int(is_before_verb or not is_content(scanner, 1))
        if length and length >= max(map(scanner.sees, (words.relations, words.verbs))):
            scanner.at += length
            return True
        manner, length = scanner.peek(words.manners)
        if length and not is_content(scanner, length):
            clause.manners.append(manner)
            scanner.at += length
            return True
        return False

    def _joint(self) -> bool:
        scanner, words, word = self._scanner, self._words, self._scanner.word()
        verb = scanner.sees(words.verbs, 1) if self._clause.verb not in ("", BE) else 0
        is_subordinate = verb and (
            (word == "to" and starts_noun(scanner, 1 + verb) and not is_content(scanner, 1 + verb))
            or (word == "to" and scanner.word(1 + verb) in ("on", "off", "up"))
            or (word == "by" and scanner.word(1).endswith("ing"))
        )
        if is_subordinate or word == COMMA:
            scanner.skip()
            if not verb or scanner.sees(words.relations) > verb:
                return True
        elif not scanner.take(words.joints):
            return False
        self._clauses.append(Clause())
        self._object_led = False
        return True

    def _doubt(self) -> bool:
        scanner = self._scanner
        if scanner.take(self._words.negations):
            self._clause.negated = True
        elif length := scanner.sees(self._words.hedges):
            self._clause.leftovers += [scanner.skip() for _ in range(length)]
        else:
            return False
        return True

    def _verb(self) -> bool:
        scanner, words, clause = self._scanner, self._words, self._clause
        if clause.verb not in _OPEN_VERBS:
            return False
        is_first = not clause.verb and not clause.object
        verb, length = scanner.peek(words.verbs)
        if clause.verb and not clause.object and is_content(scanner, length) and clause.verb != BE:
            length = 0  # It starts a noun: "get light bulb".
        link = scanner.sees(words.copulas) or scanner.sees(words.causatives) * is_first
        if is_first and scanner.word() == "go" and scanner.sees(words.verbs, 1):
            scanner.skip()
        elif clause.object and self._takes_contents(clause.object):
            clause.phrases.append(("to", clause.object))
            clause.verb, clause.object = BE, None
        elif link and (link > length or (link == length and not is_first)):
            scanner.at += link
            clause.verb = BE
        elif length and length >= scanner.sees(words.relations):
            scanner.at += length
            clause.verb, self._object_led = verb, bool(clause.object)
        else:
            return False
        return True

    def _takes_contents(self, subject: Noun) -> bool:
        """As in "the basket holds the can"."""
        scanner, words = self._scanner, self._words
        can_hold = subject.is_a("container") or subject.is_a("surface")
        return can_hold and bool(scanner.sees(words.articles, 1) and scanner.take(words.containing))

    def _preposition(self) -> bool:
        scanner, words, clause = self._scanner, self._words, self._clause
        particle, particle_length = scanner.peek(words.particles)
        relation, length = scanner.peek(words.relations)
        if length >= max(1, particle_length) and self._has_noun_after(length, particle):
            scanner.at += length
            clause.phrases.append(self._phrase(relation))
        elif particle and not (particle in ("back", "clean") and self._is_modifier()):
            scanner.at += particle_length
            clause.particles.append(particle)
        else:
            return False
        return True

    def _is_modifier(self) -> bool:
        """As in "open back drawer", but not in "put back the drawer"."""
        return is_content(self._scanner, 1)

    def _has_noun_after(self, length: int, particle: str) -> bool:
        """In "turn on the stove" the noun is the verb's, and in "put it on the stove" it is not."""
        scanner, clause = self._scanner, self._clause
        if not starts_noun(scanner, length):
            return False
        if clause.object or not particle or clause.verb in ("", BE):
            return True
        actions = {its.get((clause.verb, particle)) for its in self._words.actions.values()}
        # "Put on the stove" may lack its object, or mean to light it.
        is_placing = particle in ("in", "on") and ("place" in actions or clause.verb == "get")
        return is_placing or actions == {None}

    def _phrase(self, relation: str) -> tuple[str, Noun]:
        scanner = self._scanner
        noun = read_noun(scanner, not self._clause.verb, sides=relation != "next to")
        if relation in _AT_A_SIDE and (side := read_side(scanner)):
            return f"to the {side} of", noun
        if relation == "next to":
            ahead = int(scanner.word() == COMMA)
            side, length = scanner.peek(self._words.sides, ahead)
            if side in ("left", "right"):
                scanner.at += ahead + length
                return f"to the {side} of", noun
        return relation, noun

    def _can_move(self) -> bool:
        action = self._words.actions[""].get((self._clause.verb, ""))
        return action in _MOVING or self._clause.verb == "take"

    def _tool(self) -> bool:
        """As in "use the sponge to wipe the table"."""
        scanner, start = self._scanner, self._scanner.at
        if self._clause.verb or scanner.word() != "use" or not starts_noun(scanner, 1):
            return False
        scanner.skip()
        tool = read_noun(scanner)
        if scanner.word() != "to":
            scanner.at = start
            return False
        scanner.skip()
        self._clause.phrases.append(("with", tool))
        return True

    def _noun(self) -> bool:
        scanner, clause = self._scanner, self._clause
        if not starts_noun(scanner) and scanner.word() not in ("back", "clean"):
            return False
        start = scanner.at
        noun = read_noun(scanner, before_verb=clause.verb in _OPEN_VERBS)
        if noun.ends_in_side and "to" in scanner.words[start : scanner.at] and self._can_move():
            scanner.at = start  # In "push the box to the left" that is where it goes.
            noun = read_noun(scanner, sides=False)
        if not clause.object:
            clause.object = noun
        elif not (noun.is_pronoun and self._object_led):  # "The can: put it in the bin."
            clause.leftovers.append(noun.text)
        return True

"""Finds where a noun phrase starts and ends."""

from dataclasses import replace

from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.noun import Noun
from stageguard_ros.core.wording.scanner import COMMA, Scanner

_COLOURED = ("coloured", "colored")
_LEVELS = ("top", "middle", "bottom")
_ALSO_MODIFIERS = ("back", "flat", "upright", "clean", "open")


def is_content(scanner: Scanner, ahead: int = 0) -> bool:
    """Whether the word there could be part of a noun phrase. Any unknown word could."""
    word = scanner.word(ahead)
    return word not in ("", COMMA) and not scanner.sees(lexicon().function_words, ahead)


def starts_noun(scanner: Scanner, ahead: int = 0) -> bool:
    words = lexicon()
    if scanner.sees(words.articles, ahead):
        return scanner.word(ahead + 1) not in ("", COMMA)
    is_aside = scanner.sees(words.asides, ahead) and not is_content(scanner, ahead + 1)
    return bool(scanner.sees(words.pronouns, ahead)) or (
        is_content(scanner, ahead) and not is_aside
    )


def read_noun(scanner: Scanner, before_verb: bool = False, sides: bool = True) -> Noun:
    """Call it where `starts_noun`. With `before_verb`, a participle may follow it."""
    words = lexicon()
    if scanner.sees(words.pronouns):
        return Noun.pronoun(scanner.skip())
    scanner.take(words.articles)
    start = scanner.at
    scanner.at += scanner.word() == "held" and is_content(scanner, 1)
    noun = _compound(scanner, before_verb)
    while True:
        if scanner.word() == "'s" and is_content(scanner, 1) and not _is_side(scanner, 1):
            if before_verb and _is_participle(scanner, 1):
                break
            scanner.skip()
            noun = _compound(scanner, before_verb).part_of(noun)
        elif scanner.word() == "of" and starts_noun(scanner, 1):
            scanner.skip()
            scanner.take(words.articles)
            noun = noun.part_of(_compound(scanner, before_verb))
        elif sides and (modifier := _postmodifier(scanner, noun)):
            noun = replace(noun.having(modifier), ends_in_side=True)
        else:
            break
    return replace(noun, text=scanner.since(start))


def read_side(scanner: Scanner) -> str:
    """The "right" of "the plate's right", if that comes next."""
    if scanner.word() == "'s" and (length := _is_side(scanner, 1)):
        side = scanner.word(1)
        scanner.at += 1 + length
        return side
    return ""


def nouns_in(text: str) -> list[Noun]:
    """Whatever follows an article, even in a sentence that cannot be parsed."""
    scanner, found = Scanner(text), []
    while scanner.word():
        if scanner.sees(lexicon().articles) and starts_noun(scanner):
            found.append(read_noun(scanner))
        else:
            scanner.skip()
    return found


def _is_side(scanner: Scanner, ahead: int) -> int:
    if scanner.word(ahead) not in ("left", "right"):
        return 0
    length = max(1, scanner.sees(lexicon().synonyms, ahead))
    return 0 if is_content(scanner, ahead + length) else length


def _is_participle(scanner: Scanner, ahead: int = 0) -> bool:
    """In "the red cutting board" it is none, as the noun goes on."""
    length = scanner.sees(lexicon().participles, ahead)
    return bool(length) and not is_content(scanner, ahead + length)


def _compound(scanner: Scanner, before_verb: bool) -> Noun:
    words, found = lexicon(), [scanner.skip()]
    colours = words.kinds["colour"]
    while True:
        word = scanner.word()
        joins_colours = word in ("and", "&", "/") and scanner.word(1) in colours
        if found[-1] in colours and (joins_colours or word in _COLOURED):
            scanner.skip()
        elif (word in _ALSO_MODIFIERS and is_content(scanner, 1)) or (
            starts_noun(scanner)
            and is_content(scanner)
            and word != "which"
            and not ((before_verb or word.endswith("ing")) and _is_participle(scanner))
        ):
            found.append(scanner.skip())
        else:
            return Noun.of(found)


def _postmodifier(scanner: Scanner, noun: Noun) -> str:
    """As in "the pot on the left", "the mug that is white" and "the pot, the left one"."""
    words = lexicon()
    ahead = int(scanner.word() == COMMA)
    relative = scanner.sees(words.relatives, ahead)
    modifier, length = scanner.peek(words.sides, ahead := ahead + relative)
    if relative and scanner.word(ahead) in words.kinds["colour"]:
        modifier, length = scanner.word(ahead), 1
    elif (scanner.word(ahead), scanner.word(ahead + 1)) == ("the", "one"):
        modifier, length = scanner.peek(words.sides, ahead := ahead + 2)
    elif (scanner.word(ahead), scanner.word(ahead + 2)) == ("the", "one"):
        modifier, length = Noun.of([scanner.word(ahead + 1)]).head, 3
    elif ahead and scanner.word(ahead) in ("left", "right") and scanner.word(ahead + 1) == COMMA:
        modifier, length = scanner.word(ahead), 1
    end = ahead + length
    # "On the left of the plate" is a place, but "at the bottom of the cabinet" is which drawer.
    is_place = scanner.word(end) == "of" and not (noun.is_a("drawer") and modifier in _LEVELS)
    goes_on = starts_noun(scanner, end) and not _is_participle(scanner, end)
    if not length or is_place or goes_on:
        return ""
    scanner.at += end
    return modifier

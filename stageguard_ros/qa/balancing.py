"""Chooses cases and options so that the words of a question give nothing away."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stageguard_ros.qa.families import Family
from stageguard_ros.qa.rules import Case

_RARE_SHARE, _ENOUGH = 0.1, 20


@dataclass(frozen=True)
class Candidate:
    episode: int
    split: str
    case: Case


@dataclass(frozen=True)
class Posed:
    candidate: Candidate
    choices: list[str]


def usable_answers(candidates: Sequence[Candidate]) -> list[str]:
    """A rare answer is left out if two others remain, since balancing cuts all down to it."""
    counts = Counter(each.case.answer for each in candidates)
    least = min(_ENOUGH, _RARE_SHARE * max(counts.values(), default=0))
    ranked = enumerate(counts.most_common())
    return sorted(answer for rank, (answer, count) in ranked if rank < 2 or count >= least)


def pose(
    family: Family,
    candidates: Sequence[Candidate],
    answers: Sequence[str],
    most: int,
    rng: np.random.Generator,
) -> Iterator[Posed]:
    """Within one split: each answer equally often, and the right one in each place in turn.

    A wrong option is always an answer that is right elsewhere.
    """
    size = min(family.choices, len(answers))
    places: dict[str, int] = {answer: number for number, answer in enumerate(answers)}
    for chosen in _balanced(family, candidates, answers, most, rng):
        answer = chosen.case.answer
        wrong = rng.permutation([each for each in answers if each != answer])[: size - 1].tolist()
        places[answer] += 1
        place = places[answer] % size
        yield Posed(chosen, [*wrong[:place], answer, *wrong[place:]])


def _balanced(
    family: Family,
    candidates: Sequence[Candidate],
    answers: Sequence[str],
    most: int,
    rng: np.random.Generator,
) -> list[Candidate]:
    # T12 is meant to be answerable from its chain. T7's instruction must not tell the outcome.
    groups: dict[str, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for index in rng.permutation(len(candidates)):
        if (each := candidates[index]).case.answer in answers:
            groups["" if family.code == "T12" else each.case.about][each.case.answer].append(each)
    rounds = [
        one_of_each
        for by_answer in groups.values()
        if len(by_answer) > 1
        for one_of_each in zip(*by_answer.values(), strict=False)
    ]
    kept = rng.permutation(len(rounds))[: max(1, most // len(answers))]
    return [each for index in kept for each in rounds[index]]

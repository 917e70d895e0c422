"""Accuracy by family, beside what can be had without the images."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.records import Record

SCORES_VERSION = 1


class TextOnly:
    """Picks the option that was most often right under the same words in the training split."""

    def __init__(self, training: Sequence[Record]) -> None:
        self._offered = Counter((r.question, choice) for r in training for choice in r.choices)
        self._right = Counter((r.question, r.choices[r.right]) for r in training)

    def answer(self, record: Record) -> str:
        keys = [(record.question, choice) for choice in record.choices]
        odds = [(self._right[key] + 1) / (self._offered[key] + len(keys)) for key in keys]
        return record.letters[int(np.argmax(odds))]


def score(
    records: Sequence[Record], answers: Sequence[str], training: Sequence[Record]
) -> dict[str, Any]:
    """An answer that is no letter of its question is wrong."""
    guesser = TextOnly(training)
    right = {r.id: answer == r.answer for r, answer in zip(records, answers, strict=True)}
    by_family, families = _grouped(records, lambda r: r.task_type), {}
    for code in (code for code in FAMILIES if code in by_family):
        its = by_family[code]
        families[code] = {
            "right": sum(right[r.id] for r in its),
            "count": len(its),
            "random": float(np.mean([1 / len(r.choices) for r in its])),
            "majority": max(Counter(r.answer for r in its).values()) / len(its),
            "text_only": float(np.mean([guesser.answer(r) == r.answer for r in its])),
        }

    def macro(groups: Mapping[str, Sequence[Record]]) -> float:
        return float(np.mean([np.mean([right[r.id] for r in its]) for its in groups.values()]))

    return {
        "version": SCORES_VERSION,
        "families": families,
        "micro": macro({"": records}),
        "family_macro": macro(by_family),
        "source_macro": macro(_grouped(records, lambda r: r.task_id)),
        "invalid": sum(a not in [*r.letters] for r, a in zip(records, answers, strict=True)),
    }


def describe(scores: Mapping[str, Any]) -> str:
    baselines = ("random", "majority", "text_only")
    rows = [
        [
            code,
            f"{each['right'] / each['count']:.1%}",
            share(each["right"], each["count"]),
            *(f"{each[name]:.1%}" for name in baselines),
        ]
        for code, each in scores["families"].items()
    ]
    return (
        f"{markdown(['Family', 'Accuracy', 'Right', 'Random', 'Majority', 'Text only'], rows)}\n\n"
        f"Over all questions {scores['micro']:.1%}, by family {scores['family_macro']:.1%}, by "
        f"task {scores['source_macro']:.1%}. "
        f"Invalid answers, counted as wrong: {scores['invalid']}."
    )


def _grouped(records: Sequence[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups

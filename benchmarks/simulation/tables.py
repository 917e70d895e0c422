"""The closed-loop benchmark's results as Markdown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.evaluation.metrics import (
    Counts,
    balanced_accuracy,
    decisions_right,
    transition_f1,
)


@dataclass(frozen=True)
class Group:
    condition: str
    switcher: str
    task: str


def total(results: Mapping[Group, Counts], **wanted: str) -> Counts:
    chosen = (c for g, c in results.items() if all(getattr(g, k) == v for k, v in wanted.items()))
    return sum(chosen, Counts())


_COLUMNS: dict[str, dict[str, Callable[[Counts], str]]] = {
    "clean": {
        "Success": lambda c: share(c["succeeded"], c["runs"]),
        "Decisions right": lambda c: share(*decisions_right(c)),
        "Class-balanced": lambda c: f"{balanced_accuracy(c):.3f}",
        "Completion": lambda c: share(c["completed"], c["due"]),
        "Transition F1": lambda c: f"{transition_f1(c):.3f}",
        "Runs with a false alarm": lambda c: share(c["false_alarm"], c["runs"]),
    },
    "faulty": {
        "Success": lambda c: share(c["succeeded"], c["runs"]),
        "False done": lambda c: share(c["false_done"], c["failed"]),
        "Regression recall": lambda c: share(c["recalled"], c["undone"]),
        "Transition F1": lambda c: f"{transition_f1(c):.3f}",
    },
}


def tables(results: Mapping[Group, Counts]) -> Iterator[str]:
    """For each condition: the switchers, the student by task, and the others' success by task."""
    for condition, columns in _COLUMNS.items():
        groups = [group for group in results if group.condition == condition]
        if not groups:
            continue
        switchers = list(dict.fromkeys(group.switcher for group in groups))
        rows = [
            [
                name,
                *(c(total(results, condition=condition, switcher=name)) for c in columns.values()),
            ]
            for name in switchers
        ]
        yield markdown([f"{condition.capitalize()} runs", *columns], rows)
        first, *others = switchers
        rows = []
        for task in dict.fromkeys(group.task for group in groups):
            own, *theirs = (results[Group(condition, name, task)] for name in switchers)
            successes = [f"{each['succeeded']}/{each['runs']}" for each in theirs]
            rows.append([task, *(column(own) for column in columns.values()), *successes])
        yield markdown([f"{condition.capitalize()}, {first}", *columns, *others], rows)

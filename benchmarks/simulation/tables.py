"""The closed-loop benchmark's results as Markdown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchmarks.simulation.causes import cause_table
from stageguard_ros.evaluation.markdown import DECISIONS, EVENTS, table
from stageguard_ros.evaluation.metrics import Counts, decision_figures, event_figures


@dataclass(frozen=True)
class Group:
    condition: str
    switcher: str
    task: str


def total(results: Mapping[Group, Counts], **wanted: str) -> Counts:
    chosen = (c for g, c in results.items() if all(getattr(g, k) == v for k, v in wanted.items()))
    return sum(chosen, Counts())


_TITLES = {"success": "Success", **DECISIONS, **EVENTS, "false_alarm": "Runs with a false alarm"}
_COLUMNS = {
    "clean": (
        "success",
        "decisions_right",
        "balanced_accuracy",
        "completion",
        "transition_f1",
        "false_alarm",
    ),
    "faulty": ("success", "false_done", "wrong_advances", "regression_recall", "transition_f1"),
}


def _figures(counts: Counts) -> dict[str, object]:
    runs = {
        key: (counts[count], counts["runs"])
        for key, count in (("success", "succeeded"), ("false_alarm",) * 2)
    }
    return {**runs, **event_figures(counts), **decision_figures(counts)}


def tables(results: Mapping[Group, Counts]) -> Iterator[str]:
    """For each condition: the switchers, the student by task, and the others' success by task."""
    for condition, keys in _COLUMNS.items():
        if not (groups := [group for group in results if group.condition == condition]):
            continue
        columns = {key: _TITLES[key] for key in keys}
        first, *others = switchers = dict.fromkeys(group.switcher for group in groups)
        rows = {n: _figures(total(results, condition=condition, switcher=n)) for n in switchers}
        yield table(rows, columns, f"{condition.capitalize()} runs")
        rows = {g.task: _figures(results[g]) for g in groups if g.switcher == first}
        for group in (group for group in groups if group.switcher != first):
            counts = results[group]
            rows[group.task][group.switcher] = f"{counts['succeeded']}/{counts['runs']}"
        yield table(
            rows, columns | {name: name for name in others}, f"{condition.capitalize()}, {first}"
        )
        if condition == "faulty" and "student" in switchers:
            yield cause_table(total(results, condition=condition, switcher="student"))

"""Figures as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stageguard_ros.evaluation.statistics import wilson_interval

Models = Mapping[str, Mapping[str, Any]]

RUNS = {
    "successes_found": "Successes found",
    "false_successes": "Failures called a success",
    "unknown": "Could not tell",
    "never_done_advanced": "Advanced a stage that was never done",
}
EVENTS = {
    "transition_f1": "Transition F1",
    "completion": "Completion",
    "false_done": "False done",
    "wrong_advances": "Wrong advances",
    "regression_recall": "Regression recall",
    "false_regresses": "False regresses",
}
MARKS = {"marked_wrong": "Wrong events made", "marked_right": "Right events made"}
DECISIONS = {
    "decisions_right": "Decisions right",
    "balanced_accuracy": "Class-balanced",
    "progress_error": "Progress error",
    "progress_spearman": "Progress, Spearman",
    "calibration_error": "Calibration error",
    "abstained": "Abstained",
}


def share(hits: int, total: int) -> str:
    """With its 95% interval."""
    low, high = wilson_interval(hits, total)
    return f"{hits}/{total} ({low:.2f} to {high:.2f})" if total else "none to find"


def markdown(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def table(models: Models, columns: Mapping[str, str], head: str = "Model") -> str:
    """A column that the models have no figure for is left out."""
    shown = {key: title for key, title in columns.items() if all(key in m for m in models.values())}
    rows = [[name, *(_cell(its[key]) for key in shown)] for name, its in models.items()]
    return markdown([head, *shown.values()], rows) if shown else ""


def _cell(value: float | tuple[int, int]) -> str:
    if isinstance(value, tuple):
        return share(*value)
    return f"{value:.3f}" if isinstance(value, float) else str(value)

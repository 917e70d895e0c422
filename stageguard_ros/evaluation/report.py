"""Scores as tables."""

from collections.abc import Mapping
from typing import Any

from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.evaluation.probes.suite import PROBES

EVALUATION_VERSION = 1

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
DECISIONS = {
    "decisions_right": "Decisions right",
    "balanced_accuracy": "Class-balanced",
    "progress_error": "Progress error",
    "progress_spearman": "Progress, Spearman",
    "calibration_error": "Calibration error",
    "abstained": "Abstained",
}


def table(models: Models, columns: Mapping[str, str], head: str = "Model") -> str:
    """A column that the models have no figure for is left out."""
    shown = {key: title for key, title in columns.items() if all(key in m for m in models.values())}
    rows = [[name, *(_cell(its[key]) for key in shown)] for name, its in models.items()]
    return markdown([head, *shown.values()], rows) if shown else ""


def describe(models: Models) -> str:
    verdicts = {name: its["run_verdicts"] for name, its in models.items()}
    parts = [table(models, EVENTS), table(verdicts, RUNS, "Run verdicts"), table(models, DECISIONS)]
    probed = {name: its["probes"] for name, its in models.items() if its["probes"]}
    rows = [
        [
            f"{probe.title}: {probe.figure}",
            "beyond" if probe.beyond_training else "within",
            *(_finding(its.get(probe.key)) for its in probed.values()),
        ]
        for probe in PROBES
        if any(probe.key in its for its in probed.values())
    ]
    heads = ["Probe: episodes passed, and the mean figure", "Training augmentation", *probed]
    none = "No probe ran. One counts only in a labelled episode whose unaltered run completes."
    return "\n\n".join(filter(None, [*parts, markdown(heads, rows) if rows else none]))


def _cell(value: float | tuple[int, int]) -> str:
    if isinstance(value, tuple):
        return share(*value)
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _finding(finding: Mapping[str, Any] | None) -> str:
    return f"{share(*finding['passed'])}; {finding['mean']:.3f}" if finding else "not run"

"""An evaluation as tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.evaluation.probes.suite import PROBES

EVALUATION_VERSION = 1

_EVENTS = {
    "transition_f1": "Transition F1",
    "completion": "Completion",
    "false_done": "False done",
    "regression_recall": "Regression recall",
}
_VERDICTS = {
    "decisions_right": "Decisions right",
    "balanced_accuracy": "Class-balanced",
    "progress_error": "Progress error",
    "progress_spearman": "Progress, Spearman",
    "calibration_error": "Calibration error",
    "abstained": "Abstained",
}


def describe(models: Mapping[str, Mapping[str, Any]]) -> str:
    parts = [
        markdown(
            ["Model", *columns.values()],
            [[name, *(_cell(its[key]) for key in columns)] for name, its in models.items()],
        )
        for columns in (_EVENTS, _VERDICTS)
    ]
    probed = {name: its["probes"] for name, its in models.items() if its["probes"]}
    rows = [
        [
            f"{probe.title}: {probe.figure}",
            *(_finding(its.get(probe.key)) for its in probed.values()),
        ]
        for probe in PROBES
        if any(probe.key in its for its in probed.values())
    ]
    if rows:
        parts.append(markdown(["Probe: episodes passed, and the mean figure", *probed], rows))
    else:
        parts.append("No probe ran. One counts only where the unaltered episode completes.")
    return "\n\n".join(parts)


def _cell(value: float | tuple[int, int]) -> str:
    return f"{value:.3f}" if isinstance(value, float) else share(*value)


def _finding(finding: Mapping[str, Any] | None) -> str:
    return f"{share(*finding['passed'])}; {finding['mean']:.3f}" if finding else "not run"

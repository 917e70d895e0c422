"""What `eval` prints."""

from collections.abc import Mapping
from typing import Any

from stageguard_ros.evaluation.markdown import (
    DECISIONS,
    EVENTS,
    RUNS,
    Models,
    markdown,
    share,
    table,
)
from stageguard_ros.evaluation.probes.suite import PROBES

EVALUATION_VERSION = 1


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


def _finding(finding: Mapping[str, Any] | None) -> str:
    return f"{share(*finding['passed'])}; {finding['mean']:.3f}" if finding else "not run"

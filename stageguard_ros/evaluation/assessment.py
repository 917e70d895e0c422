"""One contender's metrics and probes over labelled episodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation import metrics
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Contender, Run
from stageguard_ros.evaluation.probes.suite import Probe, Trial
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.evaluation.scorecard import beliefs_and_truths
from stageguard_ros.evaluation.statistics import calibration_error

COVERAGES = (1.0, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5)

# For a bundle that knows one task. Training uses none of these words as a negative example.
_UNRELATED = ("unplug the charger", "fold the shirt", "pour the rice", "tighten the valve")


def true_progress(truth: Truth, times_s: Sequence[float]) -> Floats:
    """The stages done, and the share of its time that an attempt which succeeds has used."""
    leaves, values = truth.task.leaves, []
    for time_s in times_s:
        position = truth.position(time_s)
        attempt = truth.attempt(leaves[position].name, time_s) if position < len(leaves) else None
        is_on_track = attempt and attempt.outcome is Outcome.DONE
        part = np.interp(time_s, [attempt.start_s, attempt.end_s], [0, 1]) if attempt else 0
        values.append((position + (part if is_on_track else 0)) / len(leaves))
    return np.array(values, np.float32)


def other_task(task: Task, known: Sequence[Task], number: int) -> Task:
    """The same plan, in the words of stages that belong to other tasks."""
    own = {stage.instruction for stage in task.leaves}
    others = [[s.instruction for s in t.leaves if s.instruction not in own] for t in known]
    choices = [each for each in others if each] or [list(_UNRELATED)]
    words = choices[number % len(choices)]
    stages = [Stage(s.name, words[i % len(words)], s.name) for i, s in enumerate(task.leaves)]
    return Task(task.name, task.instruction, tuple(stages))


@dataclass
class Assessment:
    """`curves` holds each episode's progress, and `examples` each probe's in one episode."""

    tolerance_s: float
    counts: metrics.Counts = field(default_factory=metrics.Counts)
    curves: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)
    examples: dict[str, Floats] = field(default_factory=dict)
    findings: dict[str, dict[str, tuple[bool, float]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    _beliefs: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def score(self, contender: Contender, clip: Clip, name: str) -> Run:
        truth, run = clip.truth, Run.of(contender, clip.truth.task, clip.play(clip.path()))
        failed = [label for label in truth.labels if label.outcome is Outcome.FAILED]
        beliefs = [(m.time_s, [verdict.done for verdict in m.verdicts]) for m in run.moments]
        self.counts.update(metrics.count_transitions(truth, run.events, self.tolerance_s))
        self.counts.update(metrics.count_failures(truth, failed, run.events, self.tolerance_s))
        self.counts.update(metrics.count_decisions(truth, beliefs))
        self.counts.update(moments=len(beliefs), abstained=sum(not m.view for m in run.moments))
        self.curves[name] = run.progress, true_progress(truth, [m.time_s for m in run.moments])
        self._beliefs.append(beliefs_and_truths([Trace(truth, run.moments)]))
        return run

    def probe(self, trial: Trial, probes: Sequence[Probe], name: str) -> None:
        """A probe counts only where the task was done, and the unaltered episode completes."""
        truth = trial.clip.truth
        if not trial.plain.completes or truth.position(np.inf) < len(truth.task.leaves):
            return
        for probe in probes:
            if finding := probe.apply(trial):
                self.findings[probe.key][name] = bool(finding.passed), finding.figure
                self.examples.setdefault(probe.key, finding.run.progress)

    def beliefs(self) -> tuple[np.ndarray, np.ndarray]:
        beliefs, truths = zip(*self._beliefs, strict=True)
        return np.concatenate(beliefs), np.concatenate(truths)

    def errors_by_coverage(self) -> list[float]:
        """The share of wrong answers that is left when the least sure ones are withheld."""
        beliefs, truths = self.beliefs()
        wrong = ((beliefs >= 0.5) != truths)[np.argsort(-np.abs(beliefs - 0.5), kind="stable")]
        kept = [max(1, round(share * len(wrong))) for share in COVERAGES]
        return [float(wrong[:count].sum() / count) for count in kept]

    def to_dict(self) -> dict[str, Any]:
        counts, curves = self.counts, list(self.curves.values())
        ranks = [spearmanr(*each)[0] if np.ptp(each, axis=1).all() else 0.0 for each in curves]
        return {
            "transition_f1": metrics.transition_f1(counts),
            "decisions_right": metrics.decisions_right(counts),
            "balanced_accuracy": metrics.balanced_accuracy(counts),
            "completion": (counts["completed"], counts["due"]),
            "false_done": (counts["false_done"], counts["failed"]),
            "regression_recall": (counts["recalled"], counts["undone"]),
            "abstained": (counts["abstained"], counts["moments"]),
            "progress_error": float(np.mean([np.abs(a - b).mean() for a, b in curves])),
            "progress_spearman": float(np.mean(ranks)),
            "calibration_error": calibration_error(*self.beliefs()),
            "error_by_coverage": dict(
                zip(map(str, COVERAGES), self.errors_by_coverage(), strict=True)
            ),
            "probes": {
                key: {
                    "passed": (sum(passed for passed, _ in its.values()), len(its)),
                    "mean": float(np.mean([figure for _, figure in its.values()])),
                    "failed_in": [name for name, (passed, _) in its.items() if not passed],
                }
                for key, its in self.findings.items()
            },
        }

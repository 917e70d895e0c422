"""A student's figures on labelled episodes, beside those of the baselines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stageguard_ros.core.events import Kind
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.baselines.imageless import ElapsedTime, JointRun, JointsOnly
from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.evaluation.metrics import REGRESS_TOLERANCE_S
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.evaluation.statistics import Matches, calibration_error, match


@dataclass(frozen=True)
class Score:
    advances: Matches
    regresses: Matches
    right: int
    decisions: int
    calibration_error: float


def score(traces: Sequence[Trace], thresholds: Thresholds, tolerance_s: float) -> Score:
    advances, regresses = Matches(), Matches()
    for trace in traces:
        found, true = trace.transitions(thresholds), trace.truth.course
        advances += match(found, true, Kind.ADVANCE, tolerance_s)
        regresses += match(found, true, Kind.REGRESS, REGRESS_TOLERANCE_S)
    beliefs, truths = beliefs_and_truths(traces)
    right = int(((beliefs >= 0.5) == truths).sum())
    return Score(advances, regresses, right, len(beliefs), calibration_error(beliefs, truths))


def beliefs_and_truths(traces: Sequence[Trace]) -> tuple[np.ndarray, np.ndarray]:
    asked = [each for trace in traces for each in trace.decisions()]
    beliefs = np.array([moment.verdicts[stage].done for moment, stage, _ in asked])
    return beliefs, np.array([done for _, _, done in asked], bool)


def compare(
    traces: Sequence[Trace],
    thresholds: Thresholds,
    training: Sequence[JointRun],
    spec: InputSpec,
    tolerance_s: float,
) -> dict[str, Score]:
    """The baselines learn from `training`, and drive the same tracker at the same moments."""
    joints, timed = [], []
    for task in dict.fromkeys(trace.truth.task for trace in traces):
        runs = [run for run in training if run.truth.task == task]
        its = [trace for trace in traces if trace.truth.task == task]
        timed += [trace.rejudged(ElapsedTime(runs).judge_all) for trace in its]
        if spec.joints:
            trees = JointsOnly(runs, spec)
            joints += [trace.rejudged(trees.judge_all) for trace in its]
    baselines = {"Joints only": joints, "Elapsed time": timed}
    return {
        "Student": score(traces, thresholds, tolerance_s),
        **{name: score(its, Thresholds(), tolerance_s) for name, its in baselines.items() if its},
    }


def as_table(scores: Mapping[str, Score]) -> str:
    heads = ["Model", "Transition F1", "Advances found", "False advances"]
    heads += ["Regresses found", "False regresses", "Decisions right", "Calibration error"]
    rows: list[Sequence[object]] = []
    for name, each in scores.items():
        events = [
            cell
            for found in (each.advances, each.regresses)
            for cell in (share(found.hits, found.true), found.predicted - found.hits)
        ]
        right = f"{each.right / max(each.decisions, 1):.1%} of {each.decisions}"
        rows.append(
            [name, f"{each.advances.f1 or 0:.3f}", *events, right, f"{each.calibration_error:.3f}"]
        )
    return markdown(heads, rows)

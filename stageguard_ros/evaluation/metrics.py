"""The one scorer. Each metric is counted for an episode, and the counts of several add up."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from stageguard_ros.core.events import Kind, State, Status, Transition
from stageguard_ros.core.plan.labels import Event, Label, Mark, Outcome, TrueRun, Truth
from stageguard_ros.evaluation.cuts import Cut
from stageguard_ros.evaluation.replay import Run
from stageguard_ros.evaluation.statistics import (
    calibration_error,
    error_at_coverage,
    rank_correlation,
)

Counts = Counter[str]
Timed = Transition | Event

SUCCESS, FAILED, UNKNOWN, NOT_STARTED = "success", "failed", "unknown", "not_started"
REGRESS_TOLERANCE_S = 1.0
COVERAGES = (1.0, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5)

# A student may read some progress into a scene at rest, so between these it must also have risen.
_STARTED_PROGRESS, _STARTED_GAIN = (0.5, 0.75), 0.2
_SOONER_S = 8.0
_ROUNDING_S = 1e-6


def count_matches(events: Sequence[Timed], true: Sequence[Timed], tolerance_s: float) -> Counts:
    """Pair advances within the tolerance, and regresses within their own, one to one by stage."""
    counts = Counts()
    for kind, within_s in ((Kind.ADVANCE, tolerance_s), (Kind.REGRESS, REGRESS_TOLERANCE_S)):
        left, wanted = ([e for e in its if e.kind is kind] for its in (events, true))
        counts.update({f"{kind.value}_predicted": len(left), f"{kind.value}_true": len(wanted)})
        for event in wanted:
            near = [e for e in left if abs(e.time_s - event.time_s) <= within_s + _ROUNDING_S]
            # Taking the earliest candidate each time gives the largest possible matching.
            if hit := next((e for e in near if e.leaf == event.leaf), None):
                left.remove(hit)
                counts[f"{kind.value}_hits"] += 1
    return counts


def matches(counts: Counts, kind: Kind) -> dict[str, int]:
    return {name: counts[f"{kind.value}_{name}"] for name in ("hits", "predicted", "true")}


def f1(counts: Counts, kinds: Sequence[Kind] = (Kind.ADVANCE,)) -> float | None:
    hits, predicted, true = np.sum([[*matches(counts, kind).values()] for kind in kinds], axis=0)
    return float(2 * hits / (predicted + true)) if predicted + true else None


def count_events(
    truth: Truth, events: Sequence[Timed], tolerance_s: float, failed: Sequence[Label] | None = None
) -> Counts:
    """`failed` are the attempts that failed, where the labels do not say it all."""
    counts = count_matches(events, truth.course, tolerance_s)
    wrong = wrong_advances(truth, events, tolerance_s)
    for stage in truth.task.leaves:
        counts.update(_completion(truth, stage.name, events, tolerance_s))
    if failed is None:
        failed = [label for label in truth.labels if label.outcome is Outcome.FAILED]
    blamed = {_blame(truth, failed, event) for event in wrong} - {None}
    counts.update(wrong_advances=len(wrong), failed=len(failed), false_done=len(blamed))
    return counts


def wrong_advances(truth: Truth, events: Iterable[Timed], tolerance_s: float) -> list[Timed]:
    """The advances of stages that were not done, give or take the tolerance."""
    return [
        e
        for e in events
        if e.kind is Kind.ADVANCE
        and True not in truth.states(e.leaf, e.time_s - tolerance_s, e.time_s + tolerance_s)
    ]


def _blame(truth: Truth, failed: Sequence[Label], event: Timed) -> Label | None:
    """The stage's latest failed attempt, unless the stage has been done since."""
    begun = [each for each in failed if each.stage == event.leaf and each.start_s <= event.time_s]
    latest = max(begun, key=lambda each: each.start_s, default=None)
    if latest and True in truth.states(event.leaf, min(latest.end_s, event.time_s), event.time_s):
        return None
    return latest


def _completion(truth: Truth, stage: str, events: Sequence[Timed], tolerance_s: float) -> Counts:
    """Each true advance must be fired, however late, before the stage comes undone, and not early.

    An advance of a stage that never came true counts as one that was not completed.
    """
    fired = [e.time_s for e in events if e.kind is Kind.ADVANCE and e.leaf == stage]
    true = [c.time_s for c in truth.course if c.kind is Kind.ADVANCE and c.stage == stage]
    undone = [c.time_s for c in truth.transitions if c.kind is Kind.REGRESS and c.stage == stage]
    counts = Counts(due=len(true) or int(bool(fired)))
    for time_s in true:
        since_s = max((t + tolerance_s for t in undone if t < time_s), default=-math.inf)
        until_s = min((t + tolerance_s for t in undone if t > time_s), default=math.inf)
        own = [t for t in fired if min(since_s, time_s - tolerance_s) <= t <= until_s]
        counts["completed"] += bool(own) and own[0] >= time_s - tolerance_s - _ROUNDING_S
    return counts


def count_decisions(truth: Truth, beliefs: Iterable[tuple[float, Sequence[float]]]) -> Counts:
    """`beliefs` are times, with each stage's probability of being done, or none for an abstention.

    Each decision is about the stage that was truly under way at the one before it.
    """
    counts, leaves, active = Counts(), truth.task.leaves, 0
    for time_s, done in beliefs:
        if active < len(leaves):
            is_done = truth.is_done(leaves[active].name, time_s)
            kind = "switch" if is_done else "continue"
            says_done = bool(done) and done[active] >= 0.5
            counts.update({kind: 1, f"{kind}_right": int(says_done == is_done)})
        active = truth.cursor(time_s).index
    return counts


def run_outcomes(
    statuses: Sequence[Status], events: Sequence[Transition], cut: Cut = Cut.NONE
) -> list[str]:
    """The verdict on each run of a recording. One that a cut may have ended did not fail."""
    outcomes: list[str] = []
    for episode_id, group in groupby(statuses, lambda status: status.episode_id):
        its = list(group)
        advanced = any(e.kind is Kind.ADVANCE and e.episode_id == episode_id for e in events)
        shares = [status.stage_progress for status in its if status.stage_progress] or [0.0]
        tried = advanced or max(shares) >= np.clip(shares[0] + _STARTED_GAIN, *_STARTED_PROGRESS)
        # A scene that is set up again after the last run is not a failure.
        unfinished = FAILED if tried or not outcomes else NOT_STARTED
        ended = {State.UNKNOWN: UNKNOWN, State.FINISHED: SUCCESS}
        outcomes.append(ended.get(its[-1].state, unfinished))
    whole = {Cut.NONE: len(outcomes), Cut.END: len(outcomes) - 1, Cut.ANYWHERE: 0}[cut]
    return [UNKNOWN if n >= whole and each == FAILED else each for n, each in enumerate(outcomes)]


def count_verdict(
    true: TrueRun, statuses: Sequence[Status], events: Sequence[Transition], cut: Cut = Cut.NONE
) -> Counts:
    """A recording is called a success if any run in it is, so that no false success is hidden."""
    outcomes = run_outcomes(statuses, events, cut) or [UNKNOWN]
    said = next(each for each in (SUCCESS, UNKNOWN, FAILED) if each in outcomes)
    was = "successes" if true.succeeded else "failures"
    fooled = any(e.kind is Kind.ADVANCE and e.leaf == true.never_done for e in events)
    never = {"never_done": int(bool(true.never_done)), "never_done_advanced": int(fooled)}
    return Counts({was: 1, f"{was}_called_{said}": 1, **never})


def count_marks(marks: Iterable[Mark], events: Sequence[Timed], tolerance_s: float) -> Counts:
    """Whether events that a person has marked happen again.

    A right one may come sooner, as it may have been late. One with no time may come at any.
    """
    counts = Counts()
    for mark in marks:
        own = [e.time_s for e in events if (e.kind, e.leaf) == (mark.kind, mark.stage)]
        gaps_s = [0.0 if mark.time_s is None else each - mark.time_s for each in own]
        soonest_s = -max(tolerance_s, _SOONER_S * mark.is_right)
        kind = "marked_right" if mark.is_right else "marked_wrong"
        again = any(soonest_s <= gap_s <= tolerance_s for gap_s in gaps_s)
        counts.update({kind: 1, f"{kind}_again": int(again)})
    return counts


def mark_figures(counts: Counts) -> dict[str, Any]:
    return {k: (counts[f"{k}_again"], counts[k]) for k in ("marked_right", "marked_wrong")}


def event_figures(counts: Counts) -> dict[str, Any]:
    """A share is a pair: how many, of how many."""
    return {
        "transition_f1": f1(counts) or 0.0,
        "completion": (counts["completed"], counts["due"]),
        "false_done": (counts["false_done"], counts["failed"]),
        "wrong_advances": (counts["wrong_advances"], counts["advance_predicted"]),
        "regression_recall": (counts["regress_hits"], counts["regress_true"]),
        "false_regresses": counts["regress_predicted"] - counts["regress_hits"],
    }


def decision_figures(counts: Counts) -> dict[str, Any]:
    right, total = (
        np.array([counts[k + end] for k in ("switch", "continue")]) for end in ("_right", "")
    )
    return {
        "decisions_right": (int(right.sum()), int(total.sum())),
        "balanced_accuracy": float((right / total.clip(1)).mean()),
    }


def verdict_figures(counts: Counts) -> dict[str, Any]:
    unknown = counts["successes_called_unknown"] + counts["failures_called_unknown"]
    return {
        "successes_found": (counts["successes_called_success"], counts["successes"]),
        "false_successes": (counts["failures_called_success"], counts["failures"]),
        "unknown": (unknown, counts["successes"] + counts["failures"]),
        "never_done_advanced": (counts["never_done_advanced"], counts["never_done"]),
    }


def true_progress(truth: Truth, times_s: Iterable[float]) -> np.ndarray:
    """The stages done, and the share of its time that an attempt which succeeds has used."""
    values = []
    for time_s in times_s:
        cursor, part = truth.cursor(time_s), 0.0
        if (attempt := truth.attempt(cursor.name, time_s)) and attempt.outcome is Outcome.DONE:
            part = (time_s - attempt.start_s) / (attempt.end_s - attempt.start_s)
        values.append(cursor.progress(part))
    return np.array(values, np.float32)


def beliefs(truth: Truth, run: Run) -> list[tuple[float, bool]]:
    """The probability of done beside the truth, for what a tracker would ask at each decision."""
    return [
        (said.verdicts[stage].done, truth.is_done(truth.task.leaves[stage].name, time_s))
        for time_s, said in ((u.status.time_s, u.prediction) for u in run.updates)
        if said
        for stage in truth.asked(time_s)
    ]


@dataclass
class Score:
    """One model over many episodes. `curves` has each one's times, progress and true progress."""

    tolerance_s: float
    counts: Counts = field(default_factory=Counts)
    curves: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]] = field(default_factory=dict)
    _beliefs: list[tuple[float, bool]] = field(default_factory=list)

    def add(
        self, name: str, truth: Truth, true_run: TrueRun, run: Run, cut: Cut = Cut.NONE
    ) -> None:
        self.counts.update(count_verdict(true_run, run.statuses, run.events, cut))
        self.counts.update(moments=len(run.updates), abstained=int((~run.decided).sum()))
        true = np.full(len(run.updates), np.nan)
        if truth.labels and run.updates:
            said = (u.prediction.verdicts.values() if u.prediction else () for u in run.updates)
            done = ([verdict.done for verdict in its] for its in said)
            self.counts.update(count_decisions(truth, zip(run.times_s, done, strict=True)))
            self.counts.update(count_events(truth, run.events, self.tolerance_s))
            self._beliefs += beliefs(truth, run)
            true = true_progress(truth, run.times_s)
        self.curves[name] = run.times_s, run.progress, true

    @property
    def beliefs(self) -> tuple[np.ndarray, np.ndarray]:
        said, true = np.reshape(self._beliefs, (-1, 2)).T
        return said, true

    def to_dict(self) -> dict[str, Any]:
        """What needs stage labels is left out where there were none."""
        counts = self.counts
        figures = {
            "run_verdicts": verdict_figures(counts),
            "abstained": (counts["abstained"], counts["moments"]),
        }
        if not (curves := [its[1:] for its in self.curves.values() if np.isfinite(its[2]).any()]):
            return figures
        return {
            **event_figures(counts),
            **decision_figures(counts),
            **figures,
            "progress_error": float(np.mean([np.abs(a - b).mean() for a, b in curves])),
            "progress_spearman": float(np.mean([rank_correlation(*each) for each in curves])),
            "calibration_error": calibration_error(*self.beliefs),
            "error_by_coverage": {str(c): error_at_coverage(*self.beliefs, c) for c in COVERAGES},
        }

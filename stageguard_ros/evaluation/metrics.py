"""Counts behind the metrics of one episode. Those of several episodes add up."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.evaluation.statistics import Matches, Timed, match

Counts = Counter[str]

REGRESS_TOLERANCE_S = 1.0


def count_transitions(truth: Truth, events: Sequence[Timed], tolerance_s: float) -> Counts:
    """For transition F1, the completion rate and regression recall."""
    advances = match(events, truth.course, Kind.ADVANCE, tolerance_s)
    regresses = match(events, truth.course, Kind.REGRESS, REGRESS_TOLERANCE_S)
    counts = Counts(hits=advances.hits, predicted=advances.predicted, true=advances.true)
    counts.update(undone=regresses.true, recalled=regresses.hits)
    for stage in truth.task.leaves:
        counts.update(_completion(truth, stage.name, events, tolerance_s))
    return counts


def count_failures(
    truth: Truth, failed: Iterable[Label], events: Sequence[Timed], tolerance_s: float
) -> Counts:
    """For false done: the attempts that `failed`, and those of them that got an advance."""
    early = premature(truth, events, tolerance_s)
    counts = Counts()
    for attempt in failed:
        times = [event.time_s for event in early if event.stage == attempt.stage]
        is_fooled = any(attempt.start_s <= time_s <= attempt.end_s for time_s in times)
        counts.update(failed=1, false_done=int(is_fooled))
    return counts


def count_decisions(truth: Truth, beliefs: Iterable[tuple[float, Sequence[float]]]) -> Counts:
    """`beliefs` are times, with each stage's probability of being done, or none for an abstention.

    Each decision is about the stage that was truly under way at the one before it.
    """
    counts, leaves, active = Counts(), truth.task.leaves, 0
    for time_s, done in beliefs:
        if active < len(leaves):
            is_done = truth.is_done(leaves[active].name, time_s)
            kind, says_done = (
                "switch" if is_done else "continue",
                bool(done) and done[active] >= 0.5,
            )
            counts.update({kind: 1, f"{kind}_right": int(says_done == is_done)})
        active = truth.position(time_s)
    return counts


def premature(truth: Truth, events: Iterable[Timed], tolerance_s: float) -> list[Timed]:
    """The advances of stages that were not done, give or take the tolerance."""
    return [
        e
        for e in events
        if e.kind is Kind.ADVANCE
        and True not in truth.states(e.stage, e.time_s - tolerance_s, e.time_s + tolerance_s)
    ]


def transition_f1(counts: Counts) -> float:
    return Matches(counts["hits"], counts["predicted"], counts["true"]).f1 or 0.0


def decisions_right(counts: Counts) -> tuple[int, int]:
    return counts["switch_right"] + counts["continue_right"], counts["switch"] + counts["continue"]


def balanced_accuracy(counts: Counts) -> float:
    return sum(counts[f"{k}_right"] / max(counts[k], 1) for k in ("switch", "continue")) / 2


def _completion(truth: Truth, stage: str, events: Sequence[Timed], tolerance_s: float) -> Counts:
    """Each true advance must be fired, however late, before the stage comes undone, and not early.

    An advance of a stage that never came true counts as one that was not completed.
    """
    fired = [e.time_s for e in events if e.kind is Kind.ADVANCE and e.stage == stage]
    true = [c.time_s for c in truth.course if c.kind is Kind.ADVANCE and c.stage == stage]
    undone = [c.time_s for c in truth.transitions if c.kind is Kind.REGRESS and c.stage == stage]
    counts = Counts(due=len(true) or int(bool(fired)))
    for time_s in true:
        since_s = max((t + tolerance_s for t in undone if t < time_s), default=-math.inf)
        until_s = min((t + tolerance_s for t in undone if t > time_s), default=math.inf)
        own = [t for t in fired if min(since_s, time_s - tolerance_s) <= t <= until_s]
        counts["completed"] += bool(own) and own[0] >= time_s - tolerance_s - 1e-6
    return counts

"""A monitor's own events as proposals."""

from collections.abc import Mapping, Sequence

import numpy as np

from stageguard_ros.core.events import cursors_after
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.replay import Run
from stageguard_ros.files.labels_file import MODEL_LABELLED, LabelRow
from stageguard_ros.labelling.attempts import attempts

Rated = tuple[Label, float, str]  # With how sure it is, and why it would be less so.

_BEFORE_S = (-2.5, -1.0)  # An event follows the change by the time that it takes to confirm.
_AFTER_S = (0.0, 1.0)
_SURE = 0.75


def propose(rated: Mapping[str, Sequence[Rated]]) -> dict[str, list[LabelRow]]:
    """The least sure episode first."""
    order = sorted(rated, key=lambda name: min((sure for _, sure, _ in rated[name]), default=0.0))
    return {
        name: [
            LabelRow(label, MODEL_LABELLED, why * (sure < _SURE))
            for label, sure, why in rated[name]
        ]
        for name in order
    }


def rate(task: Task, run: Run) -> list[Rated]:
    """The run must hold verdicts on every stage."""
    moves = [*cursors_after(task, run.events)]
    times_s, unseen = run.times_s, [np.nan] * len(task.leaves)
    said = (update.prediction for update in run.updates)
    done = np.array([[v.done for v in each.verdicts.values()] if each else unseen for each in said])
    labels = attempts(task, moves, float(times_s.max(initial=0.0)))
    return [(each, *_sureness(each, times_s, done[:, task.index(each.stage)])) for each in labels]


def _sureness(label: Label, times_s: np.ndarray, done: np.ndarray) -> tuple[float, str]:
    def within(start_s: float, end_s: float) -> np.ndarray:
        return np.asarray(done[(times_s >= start_s) & (times_s <= end_s)])

    if label.outcome is Outcome.FAILED:
        spans = [1 - within(label.start_s, label.end_s)]
        if not np.isnan(spans[0]).any():
            return float(spans[0].min(initial=1.0)), "the monitor came close to calling it done"
    else:
        before, after = (within(label.end_s + a, label.end_s + b) for a, b in (_BEFORE_S, _AFTER_S))
        spans = [1 - before, after] if label.outcome is Outcome.DONE else [before, 1 - after]
    sure = min((float(np.nan_to_num(each).mean()) for each in spans if len(each)), default=1.0)
    is_unseen = any(np.isnan(each).any() for each in spans)
    return (
        sure,
        "the monitor could not see all of this" if is_unseen else "the monitor wavered here",
    )

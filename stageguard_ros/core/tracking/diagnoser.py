"""Follows what happens to each object, so that a failure can be given a cause."""

import math
from dataclasses import replace

from stageguard_ros.core.causes import Cause, Diagnosis, Region, in_words
from stageguard_ros.core.events import Prediction
from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.core.plan.task import Task

_EMPTY = 0.04  # A gripper that is less open than this has closed on nothing.
_OPEN = 0.9
_SETTLED = 0.03  # A gripper's change between two decisions, once it has closed.
_LIFT_S = 0.75  # Of motion with the gripper closed, by when a good pick would have advanced.
_TRIED_PROGRESS = 0.7
_SURE = 0.7
_EARLY_PROGRESS, _LATE_PROGRESS = 0.5, 0.5
_FLICKER_S = 0.8  # A stage that comes undone this soon may never have been done.


class Diagnoser:
    """It lives for an episode. A cause stands until its stage is done, or is armed again."""

    def __init__(self, task: Task, stage: int = 0) -> None:
        self._task = task
        self._picks, self._firsts = picks(task), handled_since(task)
        self._regions: dict[int, Region | None] = {}
        self._advanced_s: dict[int, float] = {}
        self._time_s = 0.0
        self._openings: tuple[float, ...] = ()
        self.begin(stage)

    def begin(self, stage: int) -> None:
        self._stage = stage
        self._standing: Diagnosis | None = None
        self._best_progress = self._carried_s = 0.0
        self._others_seen: set[int] = set()

    def advance(self, stage: int) -> None:
        self._advanced_s[stage] = self._time_s
        self.begin(stage + 1)

    def observe(self, time_s: float, prediction: Prediction) -> None:
        step_s, self._time_s = time_s - self._time_s, time_s
        self._regions = {stage: each.region for stage, each in prediction.verdicts.items()}
        before, self._openings = self._openings, prediction.openings
        if not (verdict := prediction.verdicts.get(self._stage)):
            return
        self._best_progress = max(self._best_progress, verdict.progress)
        if self._stage in self._picks:
            self._watch_pick(prediction, before, step_s)

    def regress(self, stage: int, was_done: bool) -> Diagnosis:
        earlier, active, progress = self._standing, self._stage, self._best_progress
        if earlier and self._firsts[self._task.index(earlier.stage)] == stage:
            found = replace(earlier, stage=self._task.leaves[stage].name)  # The same mishap.
        elif stage in self._picks and not was_done:
            found = self._found(Cause.NEVER_GRASPED, stage)
        elif stage in self._picks:
            cause = Cause.CANNOT_SAY
            if (
                progress < _EARLY_PROGRESS
                or self._firsts[min(active, len(self._firsts) - 1)] != stage
            ):
                cause = Cause.DROPPED
            elif progress >= _LATE_PROGRESS:
                cause = Cause.WRONG_PLACE
            found = self._found(cause, stage, active if cause is Cause.WRONG_PLACE else None)
        elif was_done and self._time_s - self._advanced_s.get(stage, -math.inf) > _FLICKER_S:
            found = self._found(Cause.UNDONE_BY_SOMETHING_ELSE, stage)
        else:
            found = self._found(Cause.CANNOT_SAY, stage)
        self.begin(stage)
        self._standing = found
        return found

    def current(self) -> Diagnosis | None:
        """Why the active stage is not done, if the robot were to stop here."""
        if self._stage >= len(self._task.leaves):
            return None
        return self._standing or self._found(Cause.NO_PROGRESS, self._stage)

    def _watch_pick(self, prediction: Prediction, before: tuple[float, ...], step_s: float) -> None:
        pairs = zip(prediction.openings, before, strict=False)
        closed = [now for now, then in pairs if now < _OPEN and abs(now - then) < _SETTLED]
        self._carried_s = self._carried_s + step_s * prediction.moving if closed else 0.0
        others = {
            pick
            for pick in self._picks
            if pick > self._stage
            and pick not in self._task.occurrences[self._stage]
            and prediction.seen.get(pick, 0.0) >= _SURE
        }
        taken, self._others_seen = others & self._others_seen, others
        if taken:
            self._note(Cause.WRONG_OBJECT, min(taken))
        elif self._carried_s >= _LIFT_S:
            self._note(Cause.WRONG_OBJECT if max(closed) > _EMPTY else Cause.NEVER_GRASPED)
        elif not prediction.openings and self._best_progress >= _TRIED_PROGRESS:
            self._note(Cause.NEVER_GRASPED)

    def _note(self, cause: Cause, other: int | None = None) -> None:
        """An empty gripper follows from any other mishap, so it replaces none."""
        standing = self._standing
        if not standing or (cause is Cause.WRONG_OBJECT and standing.cause is not cause):
            self._standing = self._found(cause, self._stage, other)

    def _found(self, cause: Cause, stage: int, other: int | None = None) -> Diagnosis:
        leaves = self._task.leaves
        text = in_words(cause, leaves[stage], None if other is None else leaves[other])
        return Diagnosis(cause, leaves[stage].name, self._time_s, text, self._regions.get(stage))

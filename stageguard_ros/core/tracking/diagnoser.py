"""Follows what happens to each object, so that a failure can be given a cause."""

import math
from dataclasses import replace

from stageguard_ros.core.causes import Cause, Diagnosis, in_words
from stageguard_ros.core.events import Prediction
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.core.tracking.grasp import Grasp, GraspWatcher

_TRIED_PROGRESS = 0.75
_SURE = 0.7
_FLICKER_S = 0.8  # A stage that comes undone this soon may never have been done.
# Shares of the way to its goal. An object that is let go between the two may be either.
_DROPPED_BEFORE, _PUT_DOWN_AFTER = 0.76, 0.8
_OUTRANKED_BY = {
    Cause.NEVER_GRASPED: (Cause.DROPPED, Cause.WRONG_PLACE, Cause.WRONG_OBJECT),
    Cause.WRONG_OBJECT: (),
}


class Diagnoser:
    """It lives for an episode. A cause stands until its stage is done, or is armed again."""

    def __init__(self, cursor: Cursor) -> None:
        self._task = task = cursor.task
        self._picks, self._firsts = picks(task), handled_since(task)
        self._time_s, self._now = 0.0, Prediction()
        self._advances: dict[int, tuple[float, float]] = {}  # The time and the travel of each.
        self._gripper = GraspWatcher()
        self.begin(cursor)

    def begin(self, cursor: Cursor) -> None:
        self._stage, self._done = cursor.index, cursor.done
        self._standing: Diagnosis | None = None
        self._best_progress = 0.0
        self._others_seen: set[int] = set()
        self._gripper.forget()
        self._held_travel = self._now.travel

    def advance(self, stage: int, after: Cursor) -> None:
        self._advances[stage] = self._time_s, self._now.travel
        self.begin(after)

    def observe(self, time_s: float, prediction: Prediction) -> None:
        step = max(0.0, prediction.travel - self._now.travel), time_s - self._time_s
        self._time_s, self._now = time_s, prediction
        grasp = self._gripper.push(prediction.openings, *step)
        pick = prediction.verdicts.get(self._firsts[min(self._stage, len(self._firsts) - 1)])
        if pick and (not self._gripper.has_opened if prediction.openings else pick.done >= _SURE):
            self._held_travel = prediction.travel
        if verdict := prediction.verdicts.get(self._stage):
            self._best_progress = max(self._best_progress, verdict.progress)
            if self._stage in self._picks:
                self._watch_pick(grasp if verdict.done < 1 - _SURE else None)

    def regress(self, stage: int, after: Cursor, was_done: bool) -> Diagnosis:
        earlier, (advanced_s, _) = self._standing, self._advances.get(stage, (-math.inf, None))
        if earlier and self._firsts[self._task.index(earlier.stage)] == stage:
            found = replace(earlier, stage=self._task.leaves[stage].name)  # The same mishap.
        elif stage in self._picks:
            found = self._lost(stage) if was_done else self._found(Cause.NEVER_GRASPED, stage)
        elif was_done and self._time_s - advanced_s > _FLICKER_S:
            found = self._found(Cause.UNDONE_BY_SOMETHING_ELSE, stage)
        else:
            found = self._found(Cause.CANNOT_SAY, stage)
        self.begin(after)
        self._standing = found
        return found

    def current(self, is_stuck: bool) -> Diagnosis | None:
        """Why the active stage is not done, if the robot were to stop here."""
        if self._stage >= len(self._task.leaves):
            return None
        if self._standing or is_stuck:
            return self._standing or self._found(Cause.NO_PROGRESS)
        return replace(self._found(Cause.CANNOT_SAY), is_tentative=True)

    def _lost(self, pick: int) -> Diagnosis:
        """An object that leaves a closed gripper was dropped. Otherwise it depends on where."""
        place = self._stage
        is_carrying = place < len(self._firsts) and self._firsts[place] == pick
        if not is_carrying or (self._now.openings and not self._gripper.has_opened):
            return self._found(Cause.DROPPED, pick)
        way = self._best_progress
        if pick in self._advances and (usual := self._now.usual_travel.get(place)):
            way = (self._held_travel - self._advances[pick][1]) / usual
        if way >= _PUT_DOWN_AFTER:
            return self._found(Cause.WRONG_PLACE, pick, place)
        return self._found(Cause.DROPPED if way < _DROPPED_BEFORE else Cause.CANNOT_SAY, pick)

    def _watch_pick(self, grasp: Grasp | None) -> None:
        others = {
            pick
            for pick in self._picks
            if pick not in self._done
            and pick not in self._task.occurrences[self._stage]
            and self._now.seen.get(pick, 0.0) >= _SURE
        }
        taken, self._others_seen = others & self._others_seen, others
        has_tried = not self._now.openings and self._best_progress >= _TRIED_PROGRESS
        if taken or grasp is Grasp.CARRYING:
            self._note(Cause.WRONG_OBJECT, min(taken, default=None))
        elif grasp is Grasp.EMPTY or has_tried:
            self._note(Cause.NEVER_GRASPED)

    def _note(self, cause: Cause, other: int | None = None) -> None:
        """An empty gripper follows from the robot's other mishaps, so it replaces none."""
        standing = self._standing.cause if self._standing else None
        if standing not in (cause, *_OUTRANKED_BY[cause]):
            self._standing = self._found(cause, other=other)

    def _found(self, cause: Cause, stage: int | None = None, other: int | None = None) -> Diagnosis:
        leaves, stage = self._task.leaves, self._stage if stage is None else stage
        text = in_words(cause, leaves[stage], None if other is None else leaves[other])
        verdict = self._now.verdicts.get(stage)
        region = verdict.region if verdict else None
        return Diagnosis(cause, leaves[stage].name, self._time_s, text, region)

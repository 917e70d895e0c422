"""A pick whose object is where it belongs already. It never looks done, yet has nothing to do."""

import math
from collections.abc import Iterable
from dataclasses import replace

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import put_down
from stageguard_ros.core.tracking.checkers import Evidence

_APART_S = 3.0  # What first looks done this close to an advance may be that stage's own object.
_SURELY_SEEN = 0.7


class AlreadyDone:
    """Only a pick that the plan has just reached can be `passed`. One that is under way, or came
    undone, must be seen done: otherwise a drop beside the goal could finish two stages."""

    def __init__(self) -> None:
        self.passed: set[int] = set()
        self._needed: set[int] = set()  # Since the last advance.
        self._undone: set[int] = set()
        self._done_since_s: dict[int, float] = {}  # By place: when it first looked done.
        self._time_s, self._advanced_s = 0.0, -_APART_S

    def places(self, cursor: Cursor, stages: Iterable[int]) -> tuple[int, ...]:
        """The stages that could have one of these passed."""
        return tuple(filter(None, (self._place(cursor, stage) for stage in stages)))

    def questions(self, cursor: Cursor, candidates: Iterable[int]) -> tuple[int, ...]:
        """Also for the picks that may come next, to know how long their objects have been there."""
        following = {j for stage in candidates for j in cursor.advanced(stage).open}
        return self.places(cursor, sorted(following.union(cursor.open)))

    def verdicts(
        self, cursor: Cursor, candidates: Iterable[int], prediction: Prediction
    ) -> dict[int, Verdict]:
        """The arm's history always speaks against a place that it has had no part in. So of such
        a place, a verifier that is sure has the last word. Not from a wrist, where an object that
        lies near its goal can look as if it were there."""
        verdicts = dict(prediction.verdicts)
        if prediction.wrists_alone:
            return verdicts
        for place in (*self.questions(cursor, candidates), *self.places(cursor, self.passed)):
            if place in verdicts and (seen := prediction.seen.get(place, 0.0)) >= _SURELY_SEEN:
                # The verifier is not calibrated, and calibration at most squares the odds.
                done = max(seen**2 / (seen**2 + (1 - seen) ** 2), verdicts[place].done)
                verdicts[place] = replace(verdicts[place], done=done)
        return verdicts

    def observe(self, time_s: float, evidence: Evidence) -> None:
        self._time_s = time_s
        for place in self.questions(evidence.cursor, evidence.judged):
            since_s = time_s if place in self._done_since_s else -math.inf
            since_s = since_s if evidence.looks_done(place) else math.inf
            self._done_since_s[place] = min(since_s, self._done_since_s.get(place, math.inf))

    def shown_by(self, evidence: Evidence, pick: int) -> int | None:
        """The stage that shows the object in its place, if one does."""
        place = None if pick in self._needed else self._place(evidence.cursor, pick)
        is_there = place and evidence.looks_done(place) and not evidence.unmet(place)
        if place and is_there and abs(self._done_since_s[place] - self._advanced_s) >= _APART_S:
            return place
        self._needed.add(pick)
        return None

    def advance(self, stage: int, was_passed: bool) -> None:
        self._needed.clear()
        self._advanced_s, self.passed = self._time_s, {stage} if was_passed else set()

    def regress(self, stage: int) -> None:
        self._undone.add(stage)

    def _place(self, cursor: Cursor, pick: int) -> int | None:
        task = cursor.task
        place = None if pick in self._undone else put_down(task, pick)
        if place is None or place in self._undone or task.leaves[place].unreadable:
            return None
        # A repeated instruction still looks done from the time before.
        return place if cursor.done.isdisjoint(task.occurrences[place]) else None

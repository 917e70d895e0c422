"""A pick whose object is where it belongs already. It never looks done, yet has nothing to do."""

from collections.abc import Iterable

from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import put_down
from stageguard_ros.core.tracking.checkers import Evidence


class AlreadyDone:
    """Only a pick that the plan has just reached can be `passed`. One that is under way, or came
    undone, must be seen done: otherwise a drop beside the goal could finish two stages."""

    def __init__(self) -> None:
        self.passed: set[int] = set()
        self._needed: set[int] = set()  # Since the last advance.
        self._undone: set[int] = set()

    def questions(self, cursor: Cursor, stages: Iterable[int]) -> tuple[int, ...]:
        return tuple(filter(None, (self._place(cursor, stage) for stage in stages)))

    def shown_by(self, evidence: Evidence, pick: int) -> int | None:
        """The stage that shows the object in its place, if one does."""
        place = self._place(evidence.cursor, pick)
        if place and evidence.looks_done(place) and not evidence.unmet(place):
            return place
        self._needed.add(pick)
        return None

    def advance(self, stage: int, was_passed: bool) -> None:
        self._needed.clear()
        self.passed = {stage} if was_passed else set()

    def regress(self, stage: int) -> None:
        self._undone.add(stage)

    def _place(self, cursor: Cursor, pick: int) -> int | None:
        task = cursor.task
        place = None if pick in self._needed | self._undone else put_down(task, pick)
        if place is None or place in self._undone or task.leaves[place].unreadable:
            return None
        # A repeated instruction still looks done from the time before.
        return place if cursor.done.isdisjoint(task.occurrences[place]) else None

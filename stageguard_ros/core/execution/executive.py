"""Which skill runs next, given how the last watch ended."""

import math
from collections import Counter

from stageguard_ros.core.causes import Cause
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Stage, Task

_SETBACKS = (Ending.UNDONE, Ending.STALLED, Ending.TIMED_OUT, Ending.SKILL_FAILED)


class Executive:
    """Each stage may be retried `retries` times, whether it stalled or came undone.

    Blindness uses no retry, but within one try it may add up to no more than `patience_s`.
    An optional stage is tried like any other, and left out when its retries are used up.
    """

    def __init__(self, task: Task, retries: int, patience_s: float = math.inf) -> None:
        self.failure = ""
        self._cursor = Cursor(task)
        self._retries = retries
        self._patience_s = patience_s
        self._setbacks = Counter[str]()
        self._causes: dict[str, str] = {}
        self._blind_s = 0.0

    @property
    def stage(self) -> Stage | None:
        """None once the plan has succeeded or failed."""
        return None if self.failure else self._cursor.stage

    @property
    def retry(self) -> int:
        return self._setbacks[self._cursor.name]

    @property
    def cause(self) -> str:
        """Why the stage's last attempt failed. Empty if it did not, or if the skill gave up."""
        return self._causes.get(self._cursor.name, "")

    def conclude(self, conclusion: Conclusion, waited_s: float = 0.0) -> None:
        """`waited_s` is how long no skill has run, for lack of sight, since the last conclusion."""
        ending, stage, cursor = conclusion.ending, conclusion.stage, self._cursor
        why = f" ({conclusion.reason})" if conclusion.reason else ""
        self._blind_s = self._blind_s + waited_s if ending is Ending.BLIND else 0.0
        if ending is Ending.DONE:
            self._causes.pop(cursor.name, None)
            self._go_on(cursor.advanced())
        elif ending in _SETBACKS:
            self._retreat(conclusion, why)
        elif ending is not Ending.BLIND:
            self.failure = f"'{stage}': {ending.value}{why}"
        elif self._blind_s > self._patience_s:
            self.failure = f"'{stage}': gave up after {self._patience_s:g} s: {conclusion.reason}"

    def _go_on(self, cursor: Cursor) -> None:
        """A finished plan may end in optional stages."""
        self._cursor = cursor if cursor.stage or not cursor.open else cursor.at(cursor.open[0])

    def _retreat(self, conclusion: Conclusion, why: str) -> None:
        cursor, index = self._cursor, self._cursor.index
        if conclusion.ending is Ending.UNDONE:
            index = cursor.find_done(conclusion.stage)
        if index in cursor.done:
            self._cursor = cursor.undone(index)
        stage = cursor.task.leaves[index].name
        self._setbacks[stage] += 1
        self._causes[stage] = conclusion.cause
        if conclusion.cause == Cause.WRONG_PLACE:  # It undoes the pick, but the place erred.
            self._causes[cursor.name] = conclusion.cause
        if self._setbacks[stage] <= self._retries:
            return
        if beyond := self._cursor.without(index):
            self._go_on(beyond)
        else:
            why += f", and its {self._retries} retries are used up{conclusion.why}"
            self.failure = f"'{stage}': {conclusion.ending.value}{why}"

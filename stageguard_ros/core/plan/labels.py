"""Labelled attempts at stages, and the truth that they imply."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Task

_GRACE_S = 1.5  # A released stage must go on holding while the monitor confirms the release.
_JUST_DONE_S = 1.0


class Outcome(str, Enum):
    DONE = "done"
    FAILED = "failed"
    UNDONE = "undone"


@dataclass(frozen=True)
class Label:
    """At `end_s` the stage was completed, was given up, or (having been done) came undone."""

    stage: str
    start_s: float
    end_s: float
    outcome: Outcome = Outcome.DONE


@dataclass(frozen=True)
class Event:
    """The bare facts of a transition. Its stage is a leaf, so a repeated one is numbered."""

    time_s: float
    kind: Kind
    stage: str

    @property
    def leaf(self) -> str:
        return self.stage


@dataclass(frozen=True)
class TrueRun:
    """How a whole run ended, and perhaps a stage that it never completed."""

    succeeded: bool
    never_done: str = ""


@dataclass(frozen=True)
class Mark:
    """A person's word on one of the monitor's events. Its time may be left to be looked up."""

    kind: Kind
    stage: str
    time_s: float | None
    is_right: bool

    @property
    def is_done(self) -> bool:
        """What it says of the stage at that time."""
        return (self.kind is Kind.ADVANCE) == self.is_right


def numbered(task: Task, labels: Sequence[Label]) -> list[Label]:
    """The labels, with each one of a repeated stage naming the time that was then due."""
    result, cursor = list(labels), Cursor(task)
    if any(stage.repetition for stage in task.leaves):
        for row, label in sorted(enumerate(labels), key=lambda each: _in_time(each[1])):
            find = cursor.find_done if label.outcome is Outcome.UNDONE else cursor.find
            cursor = cursor.at(find(label.stage))
            result[row] = replace(label, stage=cursor.name)
            cursor = cursor.advanced() if label.outcome is Outcome.DONE else cursor
    return result


def _in_time(label: Label) -> tuple[float, float]:
    return label.end_s, label.start_s


class Truth:
    """One episode's labels, as a timeline."""

    def __init__(self, task: Task, labels: Iterable[Label]) -> None:
        self.task = task
        self.labels = sorted(numbered(task, [*labels]), key=_in_time)
        self.transitions = sorted(
            (change for stage in task.leaves for change in self._changes(stage.name)),
            key=lambda change: change.time_s,
        )
        self._cursors: dict[int, Cursor] = {}  # By the number of transitions so far.

    @cached_property
    def course(self) -> list[Event]:
        """What a perfect monitor would say. It walks the plan in order, so it passes over a stage
        that is done out of turn, and of several that come undone at once it names one."""
        names, cursor = [stage.name for stage in self.task.leaves], Cursor(self.task)
        course: list[Event] = []
        for time_s in dict.fromkeys(change.time_s for change in self.transitions):
            holds = [self.is_done(name, time_s) for name in names]
            while undone := [i for i in cursor.holding if not holds[i]]:
                cursor = cursor.undone(undone[0])
                if not course or course[-1].time_s != time_s:
                    course.append(Event(time_s, Kind.REGRESS, names[undone[0]]))
            while ready := [i for i in cursor.open if holds[i]]:
                course.append(Event(time_s, Kind.ADVANCE, names[ready[0]]))
                cursor = cursor.advanced(ready[0])
        return course

    def states(self, stage: str, start_s: float, end_s: float) -> set[bool]:
        """Whether the stage was done, not done, or both, between two times."""
        within = [c.time_s for c in self.transitions if start_s < c.time_s <= end_s]
        return {self.is_done(stage, time_s) for time_s in (start_s, *within)}

    def is_done(self, stage: str, time_s: float) -> bool:
        past = [c.kind for c in self.transitions if c.stage == stage and c.time_s <= time_s]
        return bool(past) and past[-1] is Kind.ADVANCE

    def cursor(self, time_s: float) -> Cursor:
        """Past the stages that are done in turn, and at the open one that is attempted next."""
        count = bisect_right(self.transitions, time_s, key=lambda change: change.time_s)
        if count not in self._cursors:
            done = [self.is_done(stage.name, time_s) for stage in self.task.leaves]
            cursor = Cursor(self.task)
            while ready := [index for index in cursor.open if done[index]]:
                cursor = cursor.advanced(ready[0])
            self._cursors[count] = cursor
        cursor = self._cursors[count]
        if cursor.open in ((), (cursor.index,)):
            return cursor
        coming = (each for each in self.labels if each.outcome is not Outcome.UNDONE)
        tried = (self.task.index(each.stage) for each in coming if each.end_s > time_s)
        return replace(cursor, index=next((i for i in tried if i in cursor.open), cursor.index))

    def teachable(self, time_s: float) -> list[bool]:
        """For each stage, whether a frame at this time can be labelled with its state.

        Nothing shows that an object was once picked, so a released stage would teach the scenery.
        Of stages that share an instruction, only the current occurrence counts.
        """
        now, grace_s, occurrences = self.cursor(time_s), _GRACE_S, self.task.occurrences
        if (attempt := self.attempt(now.name, time_s)) and now.done & {*occurrences[now.index]}:
            grace_s = min(grace_s, (attempt.end_s - attempt.start_s) / 2)
        live = {*range(len(occurrences))} - now.done
        for cursor in (now, self.cursor(time_s - grace_s)):
            live.update(cursor.holding, now.done - cursor.done)
            live.update(cursor.latest if cursor.stage is None else ())
        # One that was left out must not stand in for a later one in its words.
        firsts = [
            min(live & {*its}, key=lambda i: (i in now.skipped, i), default=None)
            for its in occurrences
        ]
        return [index == first for index, first in enumerate(firsts)]

    def asked(self, time_s: float) -> list[int]:
        """What a tracker that knew the truth would ask about: the open stages, those that must
        still hold, and one just completed."""
        now, before = self.cursor(time_s), self.cursor(time_s - _JUST_DONE_S)
        stages = {*now.holding, *now.open, *before.open}
        return [i for i, counts in enumerate(self.teachable(time_s)) if counts and i in stages]

    def attempt(self, stage: str, time_s: float) -> Label | None:
        """The attempt at `stage` that is under way."""
        for label in self.labels:
            tried = label.stage == stage and label.outcome is not Outcome.UNDONE
            if tried and label.start_s <= time_s < label.end_s:
                return label
        return None

    def _changes(self, stage: str) -> list[Event]:
        changes: list[Event] = []
        done, last_end_s = False, 0.0
        for label in (label for label in self.labels if label.stage == stage):
            if label.outcome is Outcome.UNDONE:
                if not done:
                    raise StageGuardError(
                        f"'{stage}' comes undone at {label.end_s:g} s but is not done then; "
                        "add a row with the outcome 'done' that ends when it was completed"
                    )
                changes.append(Event(label.end_s, Kind.REGRESS, stage))
            elif label.start_s < last_end_s:
                raise StageGuardError(
                    f"two rows for '{stage}' overlap at {label.start_s:g} s; remove or correct one"
                )
            elif done:  # A new attempt shows that the last one did not hold.
                changes.append(Event(label.start_s, Kind.REGRESS, stage))
            done, last_end_s = label.outcome is Outcome.DONE, label.end_s
            if done:
                changes.append(Event(label.end_s, Kind.ADVANCE, stage))
        return changes

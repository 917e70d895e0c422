"""Labelled attempts at stages, and the truth that they imply."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.task import Task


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
class TrueTransition:
    time_s: float
    kind: Kind
    stage: str


class Truth:
    """One episode's labels, as a timeline."""

    def __init__(self, task: Task, labels: Iterable[Label]) -> None:
        self.task = task
        self.labels = sorted(labels, key=lambda label: (label.end_s, label.start_s))
        self.transitions = sorted(
            (change for stage in task.leaves for change in self._changes(stage.name)),
            key=lambda change: change.time_s,
        )

    @cached_property
    def course(self) -> list[TrueTransition]:
        """What a perfect monitor would say. It walks the plan in order, so it passes over a stage
        that is done out of turn, and of several that come undone at once it names one."""
        names, position = [stage.name for stage in self.task.leaves], 0
        course: list[TrueTransition] = []
        for time_s in dict.fromkeys(change.time_s for change in self.transitions):
            holds = [self.is_done(name, time_s) for name in names]
            while undone := [i for i in self.task.holding(position) if not holds[i]]:
                if not course or course[-1].time_s != time_s:
                    course.append(TrueTransition(time_s, Kind.REGRESS, names[undone[0]]))
                position = undone[0]
            while position < len(names) and holds[position]:
                course.append(TrueTransition(time_s, Kind.ADVANCE, names[position]))
                position += 1
        return course

    def states(self, stage: str, start_s: float, end_s: float) -> set[bool]:
        """Whether the stage was done, not done, or both, between two times."""
        within = [c.time_s for c in self.transitions if start_s < c.time_s <= end_s]
        return {self.is_done(stage, time_s) for time_s in (start_s, *within)}

    def is_done(self, stage: str, time_s: float) -> bool:
        past = [c.kind for c in self.transitions if c.stage == stage and c.time_s <= time_s]
        return bool(past) and past[-1] is Kind.ADVANCE

    def position(self, time_s: float) -> int:
        """The index of the first stage that is not done."""
        done = [self.is_done(stage.name, time_s) for stage in self.task.leaves]
        return done.index(False) if False in done else len(done)

    def attempt(self, stage: str, time_s: float) -> Label | None:
        """The attempt at `stage` that is under way."""
        for label in self.labels:
            tried = label.stage == stage and label.outcome is not Outcome.UNDONE
            if tried and label.start_s <= time_s < label.end_s:
                return label
        return None

    def _changes(self, stage: str) -> list[TrueTransition]:
        changes: list[TrueTransition] = []
        done, last_end_s = False, 0.0
        for label in (label for label in self.labels if label.stage == stage):
            if label.outcome is Outcome.UNDONE:
                if not done:
                    raise StageGuardError(
                        f"'{stage}' comes undone at {label.end_s:g} s but is not done then; "
                        "add a row with the outcome 'done' that ends when it was completed"
                    )
                changes.append(TrueTransition(label.end_s, Kind.REGRESS, stage))
            elif label.start_s < last_end_s:
                raise StageGuardError(
                    f"two rows for '{stage}' overlap at {label.start_s:g} s; remove or correct one"
                )
            elif done:  # A new attempt shows that the last one did not hold.
                changes.append(TrueTransition(label.start_s, Kind.REGRESS, stage))
            done, last_end_s = label.outcome is Outcome.DONE, label.end_s
            if done:
                changes.append(TrueTransition(label.end_s, Kind.ADVANCE, stage))
        return changes

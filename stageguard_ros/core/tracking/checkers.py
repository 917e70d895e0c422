"""Whatever can hold back the advance of a stage that looks done."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import picks
from stageguard_ros.core.settings import Thresholds

_SEEN_UNDONE = 0.1
_UNDONE_DECISIONS = 2  # As for any event, so that one bad frame proves nothing.


@dataclass(frozen=True)
class Evidence:
    """What one decision shows."""

    cursor: Cursor
    verdicts: Mapping[int, Verdict]
    joints: Mapping[str, float]
    thresholds: Thresholds
    armed: bool  # And readable.
    holding: tuple[int, ...]  # The finished stages that are watched.
    seen: Mapping[int, float]  # By the verifier alone, if the student has one.
    empty_handed: tuple[int, ...] = ()

    @property
    def looks_done(self) -> bool:
        return self.armed and self.verdicts[self.cursor.index].done >= self.thresholds.done

    def looks_undone(self, stage: int) -> bool:
        return self.verdicts[stage].done <= self.thresholds.undone

    @property
    def doubted(self) -> list[int]:
        """Finished stages that look undone. One that the armed stage's completion releases is
        excused, as letting go at the goal is no drop."""
        binding = (self.cursor.advanced() if self.looks_done else self.cursor).holding
        undone = (i for i in self.holding if i in binding and self.looks_undone(i))
        # An arm that strays makes every stage look odd. What it has put down must be seen undone.
        held = picks(self.cursor.task)
        return [i for i in undone if not held or i in held or self.seen.get(i, 0) <= _SEEN_UNDONE]

    @property
    def unmet(self) -> list[str]:
        conditions = self.cursor.task.leaves[self.cursor.index].conditions
        return [each.describe() for each in conditions if not each.holds(self.joints)]


class AdvanceChecker(Protocol):
    """It lives for an episode, and sees every decision on an armed stage."""

    restarts_confirmation: bool  # Whether its objection means that the stage itself is not done.

    def awaited(self, evidence: Evidence) -> str:
        """What must be so before the stage may advance, or nothing."""


class JointConditions:
    restarts_confirmation = True

    def awaited(self, evidence: Evidence) -> str:
        return " and ".join(evidence.unmet)


class Grip:
    """A gripper over its object can look like one that holds it, though wide open or shut."""

    restarts_confirmation = True

    def awaited(self, evidence: Evidence) -> str:
        is_empty = evidence.cursor.index in evidence.empty_handed
        return "a gripper's opening fits the object" if is_empty else ""


class EarlierStages:
    restarts_confirmation = False

    def awaited(self, evidence: Evidence) -> str:
        leaves = evidence.cursor.task.leaves
        return " and ".join(f"'{leaves[i].name}' looks done too" for i in evidence.doubted)


class NewOccurrence:
    """A repeated instruction still looks done from the time before, until it is seen not done."""

    restarts_confirmation = True

    def __init__(self) -> None:
        # By an instruction's first stage: its current one, and the decisions that saw it not done.
        self._seen: dict[int, tuple[int, int]] = {}

    def awaited(self, evidence: Evidence) -> str:
        task, index = evidence.cursor.task, evidence.cursor.index
        first = task.occurrences[index][0]
        current, count = self._seen.get(first, (index, 0))
        count = count if current == index else 0
        if count < _UNDONE_DECISIONS:
            count = count + 1 if evidence.looks_undone(index) or evidence.unmet else 0
        self._seen[first] = index, count
        if index == first or count == _UNDONE_DECISIONS:
            return ""
        return f"it has been seen not done, as it repeats '{task.leaves[first].name}'"


def new_checkers() -> tuple[AdvanceChecker, ...]:
    return JointConditions(), Grip(), NewOccurrence(), EarlierStages()

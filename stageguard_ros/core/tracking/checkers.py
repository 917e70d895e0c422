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
    readings: Mapping[str, float]
    thresholds: Thresholds
    judged: tuple[int, ...]  # The stages that may advance, the active one first.
    holding: tuple[int, ...]  # The finished stages that are watched.
    seen: Mapping[int, float]  # By the verifier alone, if the student has one.
    empty_handed: tuple[int, ...] = ()
    hands: int = 1

    def looks_done(self, stage: int) -> bool:
        return self.verdicts[stage].done >= self.thresholds.done

    def looks_undone(self, stage: int) -> bool:
        return self.verdicts[stage].done <= self.thresholds.undone

    @property
    def doubted(self) -> list[int]:
        """Finished stages that look undone. One that a judged stage's completion releases is
        excused, as letting go at the goal is no drop."""
        ahead = [self.cursor.advanced(stage) for stage in self.judged if self.looks_done(stage)]
        binding = (i for i in self.holding if all(i in each.holding for each in ahead))
        # An arm that strays makes every stage look odd. What it has put down must be seen undone.
        held, undone = picks(self.cursor.task), filter(self.looks_undone, binding)
        return [i for i in undone if not held or i in held or self.seen.get(i, 0) <= _SEEN_UNDONE]

    def unmet(self, stage: int) -> list[str]:
        return [
            each.describe()
            for each in self.cursor.task.leaves[stage].conditions
            if each.unknown(self.readings) or not each.holds(self.readings)
        ]


class AdvanceChecker(Protocol):
    """It lives for an episode, and sees every decision on a judged stage."""

    restarts_confirmation: bool  # Whether its objection means that the stage itself is not done.

    def awaited(self, evidence: Evidence, stage: int) -> str:
        """What must be so before the stage may advance, or nothing."""


class Conditions:
    restarts_confirmation = True

    def awaited(self, evidence: Evidence, stage: int) -> str:
        return " and ".join(evidence.unmet(stage))


class Grip:
    """A gripper over its object can look like one that holds it, though wide open or shut."""

    restarts_confirmation = True

    def awaited(self, evidence: Evidence, stage: int) -> str:
        return "a gripper's opening fits the object" if stage in evidence.empty_handed else ""


class FreeHand:
    """The object of one pick can look like that of another, and a gripper holds only one."""

    restarts_confirmation = True

    def awaited(self, evidence: Evidence, stage: int) -> str:
        task, seen = evidence.cursor.task, evidence.seen
        if stage not in picks(task):
            return ""
        others = {*picks(task)} - task.precedence.before[stage] - {*task.occurrences[stage]}
        held = others.intersection(evidence.holding)
        likelier = {i for i in others - evidence.cursor.done if seen.get(i, 0) > seen.get(stage, 1)}
        return "a gripper holds nothing else" if len(held | likelier) >= evidence.hands else ""


class EarlierStages:
    restarts_confirmation = False

    def awaited(self, evidence: Evidence, stage: int) -> str:
        leaves = evidence.cursor.task.leaves
        return " and ".join(f"'{leaves[i].name}' looks done too" for i in evidence.doubted)


class NewOccurrence:
    """A repeated instruction still looks done from the time before, until it is seen not done."""

    restarts_confirmation = True

    def __init__(self) -> None:
        # By an instruction's first stage: its current one, and the decisions that saw it not done.
        self._seen: dict[int, tuple[int, int]] = {}

    def awaited(self, evidence: Evidence, stage: int) -> str:
        task = evidence.cursor.task
        alike = task.occurrences[stage]
        current, count = self._seen.get(alike[0], (stage, 0))
        count = count if current == stage else 0
        if count < _UNDONE_DECISIONS:
            count = count + 1 if evidence.looks_undone(stage) or evidence.unmet(stage) else 0
        self._seen[alike[0]] = stage, count
        if count == _UNDONE_DECISIONS or not (earlier := evidence.cursor.done.intersection(alike)):
            return ""
        return f"it has been seen not done, as it repeats '{task.leaves[min(earlier)].name}'"


def new_checkers() -> tuple[AdvanceChecker, ...]:
    return Conditions(), Grip(), FreeHand(), NewOccurrence(), EarlierStages()

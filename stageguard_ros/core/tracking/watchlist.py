"""Which stages a monitor watches, from where it stands and what it can judge."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stageguard_ros.core.plan.cursor import Cursor


@dataclass(frozen=True)
class Watchlist:
    """A monitor that `follows` the plan judges every open stage; a commanded one, the armed one.

    `readings` are None before the first. The picks that were `passed` were never seen done.
    """

    cursor: Cursor
    follows: bool
    armed: bool
    readings: Mapping[str, float] | None
    passed: Collection[int]

    @property
    def candidates(self) -> tuple[int, ...]:
        """The stages that may advance, the active one first. Of those with one wording, one can."""
        cursor, task = self.cursor, self.cursor.task
        if not self.follows:
            return (cursor.index,) if self.armed else ()
        by_wording: dict[int, int] = {}
        for stage in sorted(cursor.open, key=lambda stage: stage != cursor.index):
            if not task.leaves[stage].unreadable:
                by_wording.setdefault(task.occurrences[stage][0], stage)
        return tuple(by_wording.values())

    @property
    def may_hold(self) -> tuple[int, ...]:
        """What `holding` can be, whatever the next readings are."""
        # A pick that was passed looks undone, and only a judged place can excuse it.
        leaves, unwatched = self.cursor.task.leaves, () if self.armed else self.passed
        return tuple(i for i in self.cursor.holding if not (leaves[i].unreadable or i in unwatched))

    @property
    def holding(self) -> tuple[int, ...]:
        """The robot may get past a stage that cannot be judged unseen. So meanwhile, only a stage
        that would still have to hold by then can come undone."""
        if not self.unjudgeable:
            return self.may_hold
        cursor = self.cursor
        furthest = cursor.at(len(cursor.task.leaves)) if self.follows else cursor.advanced()
        return tuple(stage for stage in furthest.holding if stage in self.may_hold)

    @property
    def unjudgeable(self) -> str:
        """Why the active stage cannot be judged, however good the view."""
        if not (stage := self.cursor.stage):
            return ""
        if stage.unreadable or not self.armed or (readings := self.readings) is None:
            return stage.unreadable
        return next(filter(None, (each.unknown(readings) for each in stage.conditions)), "")

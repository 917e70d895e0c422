"""Where one stands in a plan."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from stageguard_ros.core.plan.precedence import Leaves
from stageguard_ros.core.plan.task import Stage, Task


@dataclass(frozen=True)
class Cursor:
    """Leaves that are `done`, optional ones that were `skipped`, and the active one.

    `index` is that of the active leaf, or the number of leaves once the plan is finished.
    Move it by its methods alone, which keep the three consistent.
    """

    task: Task
    done: Leaves = frozenset()
    skipped: Leaves = frozenset()
    index: int = 0

    @property
    def stage(self) -> Stage | None:
        """None once the plan is finished."""
        return self.task.leaves[self.index] if self.index < len(self.task.leaves) else None

    @property
    def name(self) -> str:
        return self.stage.name if self.stage else ""

    @cached_property
    def open(self) -> tuple[int, ...]:
        """The leaves that may be completed next. A finished plan may still have optional ones."""
        order, settled = self.task.precedence, self.done | self.skipped
        return tuple(
            index
            for index in range(len(order.leaves))
            if index not in settled and order.missing(index, self.done) <= self.skipped
        )

    @cached_property
    def holding(self) -> tuple[int, ...]:
        """The finished stages that can still come undone."""
        return tuple(index for index in sorted(self.done) if not self._is_released(index))

    @property
    def latest(self) -> tuple[int, ...]:
        """The finished stages that no other finished one has followed."""
        after = self.task.precedence.after
        return tuple(index for index in sorted(self.done) if not after[index] & self.done)

    def progress(self, within_stage: float) -> float:
        if self.stage is None:
            return 1.0
        return (len(self.done) + len(self.skipped) + within_stage) / len(self.task.leaves)

    def find(self, name: str) -> int:
        """Of a repeated stage: the time that is due, a retry in this round, or else the next."""
        named, now = self.task.indices(name), self.stage and self.stage.repetition
        retries = [index for index in self.holding if self.task.leaves[index].repetition == now]
        later = [index for index in named if index not in self.done | self.skipped]
        choices = self.index, *self.open, *retries, *later, named[-1]
        return next(index for index in choices if index in named)

    def find_done(self, name: str) -> int:
        """Of a repeated stage, the last time that is done."""
        return max(self.done.intersection(self.task.indices(name)), default=self.find(name))

    def advanced(self, index: int | None = None) -> Cursor:
        """With an open leaf done, by default the active one."""
        index = self.index if index is None else index
        if index not in self._advanced:
            skipped = self.skipped | self.task.precedence.before[index] - self.done
            moved = replace(self, done=self.done | {index}, skipped=skipped)
            self._advanced[index] = moved._next(index)
        return self._advanced[index]

    def undone(self, index: int) -> Cursor:
        """Back at a finished leaf, unless another member of its group is half done."""
        back, before = self.at(index), self.task.precedence.before
        if self.index in back.open and before[self.index] & back.done - before[index]:
            return replace(back, index=self.index)
        return back

    def at(self, index: int) -> Cursor:
        """What comes after that leaf is not done. What it needs is taken to be."""
        order = self.task.precedence
        if index == len(order.leaves):
            before, done, skipped = Leaves(range(index)), self.done, self.skipped
        else:
            ahead = order.after[index] | {index}
            resumed = ahead.union(*(part for part in order.optional if index in part))
            before, done, skipped = order.before[index], self.done - ahead, self.skipped - resumed
        skipped |= before & order.dispensable(done | {index})
        return Cursor(self.task, done | before - skipped, skipped, index)

    def without(self, index: int) -> Cursor | None:
        """With the smallest optional part around that leaf left out. None if there is none."""
        around = [p for p in self.task.precedence.optional if index in p and not p & self.done]
        if not around:
            return None
        return replace(self, skipped=self.skipped | min(around, key=len))._next(index)

    @cached_property
    def _advanced(self) -> dict[int, Cursor]:
        """Kept, since the tracker looks a step ahead several times in every decision."""
        return {}

    def _next(self, last: int) -> Cursor:
        """Go on with the group that is under way, and otherwise in the written order."""
        order = self.task.precedence
        if len(self.done | self.skipped | order.dispensable(self.done)) == len(order.leaves):
            return replace(self, index=len(order.leaves))

        def rank(index: int) -> tuple[bool, bool, int]:
            begun = len(order.before[index] & self.done)
            return index not in order.after[last], index != self.index, -begun

        foremost = [index for index in self.open if order.before[index].isdisjoint(self.open)]
        return replace(self, index=min(foremost, key=rank))

    def _is_released(self, index: int) -> bool:
        task, after = self.task, self.task.precedence.after[index]
        # An instruction's next occurrence must look undone, so it ends the hold of this one.
        reached = {self.index, *after.intersection((*self.open, *self.done))}
        if not reached.isdisjoint(task.occurrences[index]):
            return True
        if (awaited := task.hold_ends[index]) is None:
            return self.stage is None or bool(after & self.done)
        return bool(awaited) and (self.stage is None or awaited <= self.done | self.skipped)

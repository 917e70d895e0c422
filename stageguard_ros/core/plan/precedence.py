"""A plan's groups, orders and repeats, unrolled into leaves and what must come before each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stageguard_ros.core.plan.task import Stage

ANY = "any"
REPETITION_MARK = "#"

Leaves = frozenset[int]


class Precedence:
    """A partial order, in which every leaf comes later than all those `before` it.

    `optional` has the leaves of each part that may be left out. `parts` has those of each stage or
    group, once for each time that a group around it is repeated.
    """

    def __init__(self, stages: Sequence[Stage], order: str) -> None:
        self.leaves: list[Stage] = []
        self.before: list[Leaves] = []
        self.optional: list[Leaves] = []
        self.parts: dict[str, list[Leaves]] = defaultdict(list)
        self._counts = Counter[str]()
        self._add_members(stages, order, Leaves(), is_repeated=False)
        indices = range(len(self.leaves))
        self.after = [Leaves(j for j in indices if i in self.before[j]) for i in indices]

    def dispensable(self, done: Leaves) -> Leaves:
        """The leaves of the optional parts that have not been begun."""
        return Leaves().union(*(part for part in self.optional if not part & done))

    def missing(self, index: int, done: Leaves) -> Leaves:
        """What would have to be done as well, before this leaf may be."""
        left = self.before[index] - done
        return left and left - self.dispensable(done | {index})

    def _add_members(
        self, stages: Sequence[Stage], order: str, before: Leaves, is_repeated: bool
    ) -> Leaves:
        added = Leaves()
        for stage in stages:
            added |= self._add(stage, before if order == ANY else before | added, is_repeated)
        return added

    def _add(self, stage: Stage, before: Leaves, is_repeated: bool) -> Leaves:
        added, is_repeated = Leaves(), is_repeated or stage.repeat > 1
        for _ in range(stage.repeat):
            if stage.stages:
                added |= self._add_members(stage.stages, stage.order, before | added, is_repeated)
                continue
            self._counts[stage.name] += 1
            count = self._counts[stage.name]
            numbered = replace(stage, name=leaf_name(stage.name, count), repetition=count)
            self.before.append(before | added)
            added |= {len(self.leaves)}
            self.leaves.append(numbered if is_repeated else stage)
        self.parts[stage.name].append(added)
        if stage.optional:
            self.optional.append(added)
        return added


def leaf_name(stage: str, repetition: int) -> str:
    """As in `pick#2`. A stage that is not repeated has the repetition 0, and keeps its name."""
    return f"{stage}{REPETITION_MARK}{repetition}" if repetition else stage

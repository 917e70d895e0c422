"""Where one stands in a plan."""

from __future__ import annotations

from dataclasses import dataclass

from stageguard_ros.core.plan.task import Stage, Task


@dataclass(frozen=True)
class Cursor:
    """`index` is that of the leaf under way, or the number of leaves once the plan is finished."""

    task: Task
    index: int = 0

    @property
    def stage(self) -> Stage | None:
        """None once the plan is finished."""
        return self.task.leaves[self.index] if self.index < len(self.task.leaves) else None

    @property
    def name(self) -> str:
        return self.stage.name if self.stage else ""

    @property
    def holding(self) -> tuple[int, ...]:
        """The finished stages that can still come undone."""
        return self.task.holding(self.index)

    def advanced(self) -> Cursor:
        return self.at(self.index + 1)

    def at(self, index: int) -> Cursor:
        return Cursor(self.task, index)

    def progress(self, within_stage: float) -> float:
        return min(1.0, (self.index + within_stage) / len(self.task.leaves))

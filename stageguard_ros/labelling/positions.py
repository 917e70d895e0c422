"""Every place in a plan at which a run may stand, as the states of a hidden Markov model."""

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.limits import MAX_STAGES
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Task

_MOST = MAX_STAGES + 1  # The model's cost grows with the square of this.


class Positions:
    """`starts` and each of `advances` number the `cursors`.

    A member of a group in any order is finished before another is begun, which keeps them few.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.cursors: list[Cursor] = []
        self._numbers: dict[tuple[frozenset[int], int], int] = {}
        self.starts = self._add(Cursor(task))
        self.advances: list[list[int]] = []
        while len(self.advances) < len(self.cursors):
            cursor = self.cursors[len(self.advances)]
            self.advances.append(self._add(cursor.advanced()) if cursor.stage else [])

    def regresses(self, number: int) -> list[int]:
        """Where a run stands after one of its stages has come undone."""
        cursor = self.cursors[number]
        keys = ((cursor.at(held).done, held) for held in cursor.holding)
        return [self._numbers[key] for key in keys if key in self._numbers]

    def _add(self, cursor: Cursor) -> list[int]:
        """The positions with those stages done: one for each that may be attempted next."""
        order = self.task.precedence
        begun = {index: len(order.before[index] & cursor.done) for index in cursor.open}
        choices = [
            cursor.at(index)
            for index, own in begun.items()
            if all(its <= own or other in order.after[index] for other, its in begun.items())
        ]
        numbers = []
        for each in choices + [cursor] * (cursor.stage is None):
            numbers.append(self._numbers.setdefault((each.done, each.index), len(self.cursors)))
            if numbers[-1] == len(self.cursors):
                self.cursors.append(each)
        if len(self.cursors) > _MOST:
            raise StageGuardError(
                f"task '{self.task.name}' can be done in too many orders for labels to be "
                "inferred; give fewer stages `order: any` or `optional`, or label each run"
            )
        return numbers

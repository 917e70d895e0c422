"""Which skill runs next, given how the last watch ended."""

from __future__ import annotations

from collections import Counter

from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.plan.task import Stage, Task

_SETBACKS = (Ending.UNDONE, Ending.STALLED, Ending.TIMED_OUT, Ending.SKILL_FAILED)


class Executive:
    """Each stage may be retried `retries` times, whether it stalled or came undone."""

    def __init__(self, task: Task, retries: int) -> None:
        self.failure = ""
        self._task = task
        self._retries = retries
        self._position = 0
        self._setbacks = Counter[str]()

    @property
    def stage(self) -> Stage | None:
        """None once the plan has succeeded or failed."""
        is_over = self.failure or self._position == len(self._task.leaves)
        return None if is_over else self._task.leaves[self._position]

    @property
    def retry(self) -> int:
        return self._setbacks[self._task.leaves[self._position].name]

    def conclude(self, conclusion: Conclusion) -> None:
        """Blindness changes nothing here: the same stage goes on when the monitor can see."""
        ending, stage = conclusion.ending, conclusion.stage
        what = f"'{stage}': {ending.value}" + (
            f" ({conclusion.reason})" if conclusion.reason else ""
        )
        if ending is Ending.DONE:
            self._position += 1
        elif ending in _SETBACKS:
            self._position = min(self._position, self._task.index(stage))
            self._setbacks[stage] += 1
            if self._setbacks[stage] > self._retries:
                self.failure = f"{what}, and its {self._retries} retries are used up"
        elif ending is not Ending.BLIND:
            self.failure = what

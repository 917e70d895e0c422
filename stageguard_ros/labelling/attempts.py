"""From a run's course through the plan to a label for each attempt."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task

Move = tuple[float, Cursor]  # A time, and where the run stands from then on.


def moves_of(times_s: Iterable[float], cursors: Sequence[Cursor]) -> list[Move]:
    """The start, and each change, placed halfway between the two moments that show it."""
    pairs = pairwise(zip(times_s, cursors, strict=True))
    changes = [(float(a_s + b_s) / 2, b) for (a_s, a), (b_s, b) in pairs if a is not b]
    return [(0.0, cursors[0]), *changes]


def attempts(
    task: Task, moves: Sequence[Move], end_s: float, failures_s: Sequence[float] = ()
) -> list[Label]:
    """The attempt under way fails at each of `failures_s`, at a move back, and at the end."""
    names = [stage.name for stage in task.leaves]
    labels: list[Label] = []
    done_s: dict[int, float] = {}
    now, start_s = Cursor(task), 0.0
    stays: list[tuple[float, Cursor | None]] = [(each, None) for each in (*failures_s, end_s)]
    for time_s, moved in sorted([*moves, *stays], key=lambda each: each[0]):
        cursor = moved or now
        for index in sorted(now.done - cursor.done):
            labels.append(Label(names[index], done_s[index], time_s, Outcome.UNDONE))
        if cursor.done <= now.done and now.stage and time_s > start_s:
            labels.append(Label(now.name, start_s, time_s, Outcome.FAILED))
        for index in sorted(cursor.done - now.done):
            labels.append(Label(names[index], start_s, time_s))
            done_s[index] = start_s = time_s
        now, start_s = cursor, time_s
    return labels

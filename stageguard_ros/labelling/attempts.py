"""From a run's course through the plan to a label for each attempt."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task

# A time, and the number of stages that are done from then on.
Move = tuple[float, int]


def moves_of(times_s: Iterable[float], positions: Iterable[int]) -> list[Move]:
    """Each change of position, placed halfway between the two moments that show it."""
    pairs = pairwise(zip(times_s, positions, strict=True))
    return [(float(a_s + b_s) / 2, int(b)) for (a_s, a), (b_s, b) in pairs if a != b]


def attempts(
    task: Task, moves: Sequence[Move], end_s: float, failures_s: Sequence[float] = ()
) -> list[Label]:
    """The attempt under way fails at each of `failures_s`, at a move back, and at the end."""
    names = [stage.name for stage in task.leaves]
    labels: list[Label] = []
    done_s: list[float] = []
    start_s = 0.0
    stays: list[tuple[float, int | None]] = [(each, None) for each in (*failures_s, end_s)]
    for time_s, position in sorted([*moves, *stays], key=lambda each: each[0]):
        now = len(done_s)
        position = now if position is None else position
        for index in range(position, now):
            labels.append(Label(names[index], done_s[index], time_s, Outcome.UNDONE))
        del done_s[position:]
        if position <= now < len(names) and time_s > start_s:
            labels.append(Label(names[now], start_s, time_s, Outcome.FAILED))
        for index in range(now, position):
            labels.append(Label(names[index], start_s if index == now else time_s, time_s))
            done_s.append(time_s)
        start_s = time_s
    return labels

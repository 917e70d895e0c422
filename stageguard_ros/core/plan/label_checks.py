"""Labels that agree with each other, but not with their recording or with the plan's order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Task

OVERRUN_S = 1.0
OVERLAP_S = 0.15  # Some formats give the frame at a boundary to both stages.


def check_duration(labels: Iterable[Label], duration_s: float, step_s: float = 0.0) -> None:
    """`step_s` is how much longer the recording may last, where it was only sampled."""
    last = max(labels, key=lambda label: label.end_s, default=None)
    if last and last.end_s > duration_s + step_s + OVERRUN_S:
        raise StageGuardError(
            f"a label of '{last.stage}' ends at {last.end_s:g}, but the recording lasts "
            f"{duration_s:.1f} s; give times in seconds from the episode's start, not in frames"
        )


def label_warnings(task: Task, labels: Sequence[Label]) -> Iterator[str]:
    """What is usually a slip, though a real run can do it."""
    attempts = [label for label in labels if label.outcome is not Outcome.UNDONE]
    for a, b in combinations(attempts, 2):
        if a.stage != b.stage and min(a.end_s, b.end_s) - max(a.start_s, b.start_s) > OVERLAP_S:
            yield f"{_row(a)} overlaps {_row(b)}"
    done = {task.index(each.stage): each for each in labels if each.outcome is Outcome.DONE}
    never: set[int] = set()
    for index in sorted(done):
        if missing := sorted(task.precedence.missing(index, frozenset(done)) - never):
            names = listing(f"'{task.leaves[each].name}'" for each in missing)
            yield f"{_row(done[index])} is done, but no row completes {names}"
            never.update(missing)


def order_warning(task: Task, truths: Iterable[Truth]) -> str:
    """Where the plan allows any order, and every one of these runs takes the same."""
    order, firsts = task.precedence, set[tuple[str, str]]()
    for truth in truths:
        done = (task.index(event.stage) for event in truth.course if event.kind is Kind.ADVANCE)
        for i, j in combinations(dict.fromkeys(done), 2):
            if i not in order.before[j]:
                firsts.add((task.leaves[i].written_name, task.leaves[j].written_name))
    if not (fixed := sorted(pair for pair in firsts if pair[::-1] not in firsts)):
        return ""
    return (
        f"every demonstration does '{fixed[0][0]}' before '{fixed[0][1]}', so the student may "
        "misjudge the other order; add some that take it"
    )


def _row(label: Label) -> str:
    return f"'{label.stage}' ({label.start_s:g} to {label.end_s:g} s)"

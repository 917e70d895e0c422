"""Labels that agree with each other, but not with their recording or with the plan's order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Task

OVERRUN_S = 1.0
OVERLAP_S = 0.15  # Some formats give the frame at a boundary to both stages.
_EPOCH_S = 1e9
# How many times the recording's length the labels must reach, to suggest another unit.
_FRAMES, _MILLISECONDS = 2.0, 250.0


def check_duration(labels: Iterable[Label], duration_s: float, step_s: float = 0.0) -> None:
    """`step_s` is how much longer the recording may last, where it was only sampled."""
    labels, limit_s = sorted(labels, key=lambda label: label.end_s), duration_s + step_s + OVERRUN_S
    if labels and (last := labels[-1]).end_s > limit_s:
        raise StageGuardError(
            f"a label of '{last.stage}' ends at {last.end_s:.15g}, but the recording lasts "
            f"{duration_s:.1f} s; {_likely_cause(labels, limit_s)}"
        )


def _likely_cause(labels: Sequence[Label], limit_s: float) -> str:
    """Of labels that run past the limit, in the order of their ends."""
    fix = "give times in seconds from the episode's start"
    start, end = min(label.start_s for label in labels), labels[-1].end_s
    if start > _EPOCH_S:
        return f"these look like timestamps since the epoch, so {fix}"
    if start > limit_s >= end - start:
        return f"these seem to count from an earlier moment, such as the data set's start, so {fix}"
    if end > _MILLISECONDS * limit_s and labels[0].end_s > limit_s:
        return f"these look like milliseconds or a finer unit, so {fix}"
    if labels[1:] and end <= 60 * limit_s and not any(label.end_s % 60 for label in labels):
        return f"a spreadsheet may have taken mm:ss for hh:mm, so {fix}, not in frames or minutes"
    if end > _FRAMES * limit_s and labels[len(labels) // 2 - 1].end_s > limit_s:
        return f"these look like frame numbers, so {fix}, not in frames"
    return (
        f"correct the row, or check that the recording is whole and the right one, and {fix}, "
        "not in frames"
    )


def label_warnings(task: Task, labels: Sequence[Label]) -> Iterator[str]:
    """What is usually a slip, though a real run can do it."""
    attempts = (label for label in labels if label.outcome is not Outcome.UNDONE)
    running: list[Label] = []
    for b in sorted(attempts, key=lambda label: label.start_s):
        running = [a for a in running if a.end_s - b.start_s > OVERLAP_S]
        if b.end_s - b.start_s > OVERLAP_S:
            yield from (f"{_row(a)} overlaps {_row(b)}" for a in running[-1:] if a.stage != b.stage)
            running.append(b)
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

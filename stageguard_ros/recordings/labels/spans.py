"""Named stretches of an episode, as other tools label them, and their match with a task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.core.plan.task import Task


@dataclass(frozen=True)
class Span:
    """`names` are ways to call it, the fullest first. An unfinished span is no completion."""

    names: tuple[str, ...]
    start_s: float
    end_s: float
    finished: bool = True


def between_changes(changes: Sequence[tuple[float, str]], end_s: float) -> list[Span]:
    """From times at which a name takes over. An empty name stands for no stage."""
    starts = [c for i, c in enumerate(changes) if not i or c[1] != changes[i - 1][1]]
    ends = [time_s for time_s, _ in starts[1:]] + [end_s]
    return [Span((name,), a, b) for (a, name), b in zip(starts, ends, strict=False) if name]


def _plain(text: str) -> str:
    return re.sub(r"[\s_]+", " ", text).strip(" .").casefold()


def _stage_of(span: Span, task: Task, earlier: Sequence[int]) -> int:
    """Where stages share an instruction, the plan's order tells them apart."""
    for name in map(_plain, span.names):
        alike = [
            index
            for index, stage in enumerate(task.leaves)
            if name in map(_plain, (stage.name, stage.written_name, stage.instruction))
        ]
        if alike:
            return _likeliest(alike, task, earlier)
    raise StageGuardError(
        f"the label '{span.names[0]}' is neither the name nor the instruction of a stage "
        f"({listing(stage.name for stage in task.leaves)}); add or reword one in the task file"
    )


def _likeliest(alike: Sequence[int], task: Task, earlier: Sequence[int]) -> int:
    """The first that is due. A repeated one that is not is a retry, and another a jump ahead."""
    done = frozenset(earlier)
    behind = task.precedence.before[earlier[-1]] | {earlier[-1]} if earlier else frozenset()
    ahead = [index for index in alike if index not in behind]
    due = [i for i in ahead if not task.precedence.missing(i, done)]
    retried = [i for i in reversed(alike) if i in behind and task.leaves[i].repetition]
    return [*due, *retried, *ahead, alike[-1]][0]


def to_labels(spans: Sequence[Span], task: Task) -> list[Label]:
    """A span completes its stage, unless the next one repeats it or goes back before it."""
    spans = sorted(spans, key=lambda span: span.start_s)
    stages: list[int] = []
    for span in spans:
        if not 0 <= span.start_s <= span.end_s < float("inf"):
            raise StageGuardError(
                f"the label '{span.names[0]}' runs from {span.start_s:g} to {span.end_s:g} s; "
                "correct it, or leave the episode out with --episodes"
            )
        stages.append(_stage_of(span, task, stages))
    order = task.precedence
    missing = {i for stage in stages for i in order.missing(stage, frozenset(stages))}
    if skipped := [task.leaves[i].name for i in sorted(missing)]:
        raise StageGuardError(
            f"has no label for {listing(skipped)}, though a later stage has one; "
            "label it, or leave the episode out with --episodes"
        )
    labels = []
    for span, stage, following in zip(spans, stages, [*stages[1:], len(task.leaves)], strict=False):
        goes_back = following == stage or following in order.before[stage]
        outcome = Outcome.DONE if span.finished and not goes_back else Outcome.FAILED
        labels.append(Label(task.leaves[stage].name, span.start_s, span.end_s, outcome))
    return labels

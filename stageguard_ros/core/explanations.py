"""Why a transition happened, in words."""

import re
from dataclasses import dataclass

from stageguard_ros.core.causes import Cause
from stageguard_ros.core.events import NEVER_SEEN_DONE, Kind, Transition
from stageguard_ros.core.plan.task import Task

STUDENT, RULE = "student", "rule"

_VERDICT = re.compile(r"\b(not (?:yet )?)?(?:done|completed?|finished)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Explanation:
    """`source` says whose words they are: the student's, or a rule's."""

    text: str
    source: str


def says_done(text: str) -> bool | None:
    """The verdict that a text ends on, or None if it has none."""
    verdicts = _VERDICT.findall(text)
    return not verdicts[-1] if verdicts else None


def is_about_the_scene(event: Transition) -> bool:
    """The student has nothing to say of its own loss of sight."""
    return event.kind not in (Kind.BLIND, Kind.SIGHTED)


def instruction_of(event: Transition, task: Task) -> str:
    return task.leaves[task.index(event.stage)].instruction if event.stage else ""


def wording_of(event: Transition, task: Task) -> str:
    """The learned wording of its stage, in the plan as the monitor has read it."""
    return task.leaves[task.index(event.stage)].wording if event.stage else ""


def explain(event: Transition, task: Task, worded: str = "") -> Explanation:
    """The cause, the tracker's evidence, and the student's words if they bear the event out."""
    stage = f"“{instruction_of(event, task)}”"
    belief = f"the student puts that at {event.probability:.0%}"
    undone = "was never seen done" if event.reason == NEVER_SEEN_DONE else "no longer looks done"
    by_rule = {
        Kind.ADVANCE: f"{stage} is done: {belief}.",
        Kind.REGRESS: f"{stage} {undone}: {belief}.",
        Kind.STALL: f"Stuck on {stage}: {event.reason}.",
        Kind.RESUME: f"Getting on with {stage} again.",
        Kind.TIMEOUT: f"{stage} is {event.reason}.",
        Kind.BLIND: f"The monitor cannot tell: {event.reason}.",
        Kind.SIGHTED: "The input is usable again.",
    }[event.kind]
    if diagnosis := event.diagnosis:
        if event.kind is Kind.STALL and diagnosis.cause is Cause.NO_PROGRESS:
            by_rule = f"{event.reason.capitalize()}."  # The cause already says what it is stuck on.
        by_rule = f"{diagnosis.text} {by_rule}"
    if says_done(worded) == (event.kind is Kind.ADVANCE):
        return Explanation(f"{by_rule} In its words: {worded}", STUDENT)
    return Explanation(by_rule, RULE)

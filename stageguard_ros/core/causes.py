"""Why a stage failed, as a code that an executor can branch on, in words, and in the image."""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from stageguard_ros.core.plan.task import Stage
from stageguard_ros.core.wording.goal import Action
from stageguard_ros.core.wording.parser import parse_goal


class Cause(str, Enum):
    NEVER_GRASPED = "never_grasped"
    DROPPED = "dropped"
    WRONG_OBJECT = "wrong_object"
    WRONG_PLACE = "wrong_place"
    UNDONE_BY_SOMETHING_ELSE = "undone_by_something_else"
    NO_PROGRESS = "no_progress"
    CANNOT_SAY = "cannot_say"


@dataclass(frozen=True)
class Region:
    """A box in one camera's image, in shares of its width and height from the top left."""

    camera: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Diagnosis:
    """`stage` is the one that is not done, and `time_s` the moment that shows why.

    `region` is what spoke most against the stage at that moment. Old bundles cannot tell.
    While nothing has gone wrong it `is_tentative`, and counts only if the run ends there.
    """

    cause: Cause
    stage: str
    time_s: float
    text: str
    region: Region | None = None
    is_tentative: bool = False


def in_words(cause: Cause, stage: Stage, other: Stage | None = None) -> str:
    """`other` is the stage whose object was taken instead, or that was to put this one's down."""
    return _in_words(cause, stage.instruction, stage.wording, other.wording if other else "")


@lru_cache(maxsize=256)  # By the texts, since stages that are read differently compare equal.
def _in_words(cause: Cause, instruction: str, wording: str, other: str) -> str:
    goal, other_goal = parse_goal(wording), parse_goal(other) if other else None
    thing = f"the {goal.thing}" if goal and goal.thing else "the object"
    instead = f"the {other_goal.thing}" if other_goal and other_goal.thing else "something else"
    placing = other_goal or goal
    there = (
        f"{placing.relation} the {placing.place}" if placing and placing.place else "at its goal"
    )
    quoted = f"“{instruction}”"
    is_placed = goal and goal.action is Action.PLACE
    undone = f"{thing} is no longer {there}" if is_placed else f"{quoted} no longer holds"
    text = {
        Cause.NEVER_GRASPED: f"{thing} was never grasped",
        Cause.DROPPED: f"{thing} was dropped",
        Cause.WRONG_OBJECT: f"the robot took {instead}, not {thing}",
        Cause.WRONG_PLACE: f"{thing} was put down, but not {there}",
        Cause.UNDONE_BY_SOMETHING_ELSE: f"{undone}, though the robot had moved on",
        Cause.NO_PROGRESS: f"the robot is not getting on with {quoted}",
        Cause.CANNOT_SAY: f"{quoted} is not done, and nothing shows why",
    }[cause]
    return f"{text[0].upper()}{text[1:]}."

"""The twelve families: each one's wording, rule, and what it needs of a recording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stageguard_ros.qa import rules
from stageguard_ros.qa.timeline import Timeline


@dataclass(frozen=True)
class Need:
    is_met: Callable[[Timeline], bool]
    otherwise: str


@dataclass(frozen=True)
class Family:
    """`topic` is how the student is asked. `field` of `~/progress` can carry its answers."""

    code: str
    topic: str
    question: str
    rule: Callable[[Timeline, np.random.Generator], rules.Cases]
    need: Need | None = None
    field: str = ""
    choices: int = 4


def _plain(
    rule: Callable[[Timeline], rules.Cases],
) -> Callable[[Timeline, np.random.Generator], rules.Cases]:
    return lambda timeline, _: rule(timeline)


_GRIPPER = Need(
    lambda timeline: timeline.main.opening is not None,
    "no gripper was found; name one with --gripper",
)
_HAND = Need(
    lambda timeline: timeline.hand is not None,
    "the hand's position is unknown; give --hand or --urdf",
)
_TWO_ARMS = Need(
    lambda timeline: len(timeline.tracks) > 1,
    "there is one arm; name two under 'arms' in a robot file",
)
_LABELS = Need(
    lambda timeline: timeline.truth is not None, "there are no labels; give --task and --labels"
)
_IN_ORDER = "The images are in order of time."

_FAMILIES = (
    Family("T1", "phase", "Which phase is the robot in?", _plain(rules.phase), _GRIPPER, "phase"),
    Family(
        "T2",
        "contact",
        "Is the gripper in contact with an object?",
        _plain(rules.contact),
        _GRIPPER,
        "contact",
    ),
    Family(
        "T3",
        "direction",
        f"{_IN_ORDER} From the robot's own point of view, which way does its hand mainly move?",
        _plain(rules.direction),
        _HAND,
    ),
    Family(
        "T4", "arms", f"{_IN_ORDER} How do the two arms work?", _plain(rules.cooperation), _TWO_ARMS
    ),
    Family(
        "T5",
        "part",
        f"{_IN_ORDER} How far through its present movement is the robot in the last one?",
        _plain(rules.part_of_primitive),
    ),
    Family(
        "T6",
        "motion",
        f"{_IN_ORDER} Is the robot moving or still?",
        _plain(rules.motion),
        field="motion",
    ),
    Family(
        "T7",
        "{about}",
        f"{_IN_ORDER} The robot was told to {{about}}. How does this attempt end?",
        _plain(rules.outcome),
        _LABELS,
    ),
    Family(
        "T8",
        "order",
        "The images are shuffled. What is their order in time, earliest first?",
        rules.order,
        choices=6,
    ),
    Family("T9", "earlier", "Which image was taken first?", rules.earlier),
    Family(
        "T10",
        "now",
        f"{_IN_ORDER} Which primitive is under way in the last one?",
        _plain(rules.primitive),
        _GRIPPER,
        "primitive",
    ),
    Family(
        "T11",
        "next",
        f"{_IN_ORDER} Which primitive comes after the present one?",
        _plain(rules.next_primitive),
        _GRIPPER,
    ),
    Family(
        "T12",
        "{about}",
        "The robot did three primitives: {about}. "
        "The images show the first and the last. Which is missing?",
        _plain(rules.masked_primitive),
        _GRIPPER,
    ),
)
FAMILIES = {family.code: family for family in _FAMILIES}

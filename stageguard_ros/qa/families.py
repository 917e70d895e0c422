"""The twelve families: each one's wording, rule, and what it needs of a recording."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stageguard_ros.qa import rules
from stageguard_ros.qa.timeline import Timeline

# A test of a recording, and what to say of recordings that fail it.
Need = tuple[Callable[[Timeline], bool], str]


@dataclass(frozen=True)
class Family:
    """`topic` is how the student is asked. `field` of `~/progress` can carry its answers."""

    code: str
    topic: str
    rule: Callable[..., rules.Cases]
    need: Need = (lambda _: True, "")
    field: str = ""
    choices: int = 4
    shuffles: bool = False

    @property
    def question(self) -> str:
        return _QUESTIONS[self.code]

    def cases(self, timeline: Timeline, rng: np.random.Generator) -> rules.Cases:
        return self.rule(timeline, rng) if self.shuffles else self.rule(timeline)


_GRIPPER: Need = lambda t: bool(t.stretches), "no gripper was found; name one with --gripper"
_HAND: Need = lambda t: t.hand is not None, "the hand's position is unknown; give --hand or --urdf"
_ARMS: Need = lambda t: len(t.tracks) > 1, "there is one arm; name two under 'arms' in a robot file"
_LABELS: Need = lambda t: t.truth is not None, "there are no labels; give --task and --labels"

_IN_ORDER = "The images are in order of time."
_QUESTIONS = {
    "T1": "Which phase is the robot in?",
    "T2": "Is the gripper in contact with an object?",
    "T3": f"{_IN_ORDER} From the robot's own point of view, which way does its hand mainly move?",
    "T4": f"{_IN_ORDER} How do the two arms work?",
    "T5": f"{_IN_ORDER} How far through its present movement is the robot in the last one?",
    "T6": f"{_IN_ORDER} Is the robot moving or still?",
    "T7": f"{_IN_ORDER} The robot was told to {{about}}. How does this attempt end?",
    "T8": "The images are shuffled. What is their order in time, earliest first?",
    "T9": "Which image was taken first?",
    "T10": f"{_IN_ORDER} Which primitive is under way in the last one?",
    "T11": f"{_IN_ORDER} Which primitive comes after the present one?",
    "T12": "The robot did three primitives: {about}. "
    "The images show the first and the last. Which is missing?",
}
_FAMILIES = (
    Family("T1", "phase", rules.phase, _GRIPPER, field="phase"),
    Family("T2", "contact", rules.contact, _GRIPPER, field="contact"),
    Family("T3", "direction", rules.direction, _HAND),
    Family("T4", "arms", rules.cooperation, _ARMS),
    Family("T5", "part", rules.part_of_primitive),
    Family("T6", "motion", rules.motion, field="motion"),
    Family("T7", "{about}", rules.outcome, _LABELS),
    Family("T8", "order", rules.order, choices=6, shuffles=True),
    Family("T9", "earlier", rules.earlier, shuffles=True),
    Family("T10", "now", rules.primitive, _GRIPPER, field="primitive"),
    Family("T11", "next", rules.next_primitive, _GRIPPER),
    Family("T12", "{about}", rules.masked_primitive, _GRIPPER),
)
FAMILIES = {family.code: family for family in _FAMILIES}

"""What the robot's own signals say about one moment, and whether a text contradicts them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stageguard_ros.labelling.tracks import VIEW
from stageguard_ros.labelling.units import Action, Unit

_RECENT_S = 1.5

_LINK = (
    r"\s+(?:(?:is|are|has|have|been|now|still|just|remains?|stays?|currently|fully)\s+)*?(not\s+)?"
)
_GRIPPER_CLAIM = re.compile(rf"\b(?:gripper|hand)s?{_LINK}(open(?:ed)?|closed)\b", re.IGNORECASE)
_MOTION_CLAIM = re.compile(
    rf"\b(?:arm|robot)s?{_LINK}(moving|at rest|stationary|stopped|still\b(?!\s+\w+ing))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ArmFacts:
    """`recent` is the last thing that happened, if it was a moment ago: a stroke, rest or move."""

    arm: str
    moving: bool
    closed: bool | None
    recent: str

    def describe(self) -> str:
        if self.arm == VIEW:
            return f"The view is {'changing' if self.moving else 'steady'}."
        after = {Action.REST.value: " off after a pause", Action.MOVE.value: " in a new direction"}
        motion = f"moving{after.get(self.recent, '')}" if self.moving else "at rest"
        if self.closed is None:
            return f"The {self.arm} is {motion}."
        if self.recent in (Action.CLOSE.value, Action.OPEN.value):
            gripper = f"has just {'closed' if self.closed else 'opened'}"
        else:
            gripper = f"is {'closed' if self.closed else 'open'}"
        return f"The gripper {gripper} and the {self.arm} is {motion}."


Facts = tuple[ArmFacts, ...]


def facts_at(arms: Sequence[Sequence[Unit]], time_s: float) -> Facts:
    """For each arm that does anything in the episode."""
    facts = []
    for units in [units for units in arms if len(units) > 1] or arms[:1]:
        *earlier, now = [unit for unit in units if unit.start_s <= time_s] or units[:1]
        lately = [unit.action for unit in earlier if time_s - unit.end_s < _RECENT_S]
        strokes = [each for each in (*lately, now.action) if each in (Action.CLOSE, Action.OPEN)]
        recent = (strokes or lately)[-1].value if strokes or lately else ""
        facts.append(ArmFacts(now.arm, now.action is Action.MOVE, now.closed, recent))
    return tuple(facts)


def describe(facts: Facts) -> str:
    return " ".join(arm.describe() for arm in facts)


def contradiction(text: str, facts: Facts) -> str:
    """Empty unless the text claims a state of a gripper or an arm that none is in."""
    closed = {arm.closed for arm in facts if arm.closed is not None}
    moving = {arm.moving for arm in facts if arm.arm != VIEW}
    claims = (_GRIPPER_CLAIM, "closed", closed), (_MOTION_CLAIM, "moving", moving)
    for pattern, word, states in claims:
        for claim in pattern.finditer(text):
            if states and ((claim[2].lower() == word) != bool(claim[1])) not in states:
                return f"The robot's signals contradict '{claim[0]}'. {describe(facts)}"
    return ""

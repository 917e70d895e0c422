"""Whether a stage's goal holds, in a sentence that names its objects."""

from stageguard_ros.core.wording.goal import Action, Goal
from stageguard_ros.core.wording.noun import Noun
from stageguard_ros.core.wording.parser import parse_goal

_QUANTIFIERS = ("both", "all", "each", "every", "another")
# Any other action ends in its regular participle.
_STATES = {
    Action.PICK: "in the gripper",
    Action.PLACE: "put down",
    Action.REACH: "within the gripper's reach",
    Action.TURN_ON: "on",
    Action.TURN_OFF: "off",
    Action.OPEN: "open",
    Action.FLIP: "flipped",
    Action.SWEEP: "swept",
    Action.STIR: "stirred",
    Action.SHAKE: "shaken",
    Action.CUT: "cut",
    Action.HANG: "hung",
    Action.PLUG: "plugged",
    Action.UNPLUG: "unplugged",
    Action.GIVE: "handed over",
}


def goal_state(instruction: str, holds: bool) -> str:
    """Empty where the instruction is not understood in full, as the sentence might be false."""
    goal = parse_goal(instruction)
    if not goal or not goal.object or not goal.is_plain:
        return ""
    subject = "they" if goal.thing == "them" else _named(goal.object)
    verb = "are" if goal.object.plural or subject in ("they", "both") else "is"
    text = f"{subject} {verb} {'' if holds else 'not yet '}{_end_state(goal)}."
    return text[0].upper() + text[1:]


def _named(noun: Noun) -> str:
    needs_article = not noun.is_pronoun and noun.text.partition(" ")[0] not in _QUANTIFIERS
    return f"the {noun.text}" if needs_article else noun.text


def _end_state(goal: Goal) -> str:
    action, place = goal.action, goal.destination
    state = _STATES.get(action) or f"{action.value.removesuffix('e')}ed"
    if not place:
        return {Action.PLUG: "plugged in", Action.PLACE: goal.relation}.get(action) or state
    where = f"{goal.relation} {_named(place)}"
    if action is Action.PLACE:
        return f"moved {where}" if goal.relation in ("to", "toward") else where
    return f"{state} {where}"

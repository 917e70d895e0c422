"""Instructions for what no demonstration does, so that a student must read before it says done."""

from collections.abc import Sequence

_ACTIONS = (
    "pick up the {}",
    "put the {} in the box",
    "leave the {} on the table",
    "place the {} on the shelf",
    "turn on the {}",
    "open the {}",
    "close the {}",
    "push the {} away",
    "wipe the {}",
)
_THINGS = (
    *("apple", "book", "bottle", "bowl", "cable", "cup", "door", "drawer", "hammer", "kettle"),
    *("lamp", "lid", "microwave", "mug", "pan", "red block", "screw", "sponge", "towel"),
)


def negative_instructions(instructions: Sequence[str]) -> list[str]:
    """Leaves out any thing that an instruction mentions, since that one might be true."""
    known = " ".join(instructions).lower()
    things = [thing for thing in _THINGS if thing.split()[-1] not in known] or ["spare part"]
    return [action.format(thing) for thing in things for action in _ACTIONS]

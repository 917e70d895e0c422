"""Two clauses that state one goal, such as "pick up the can and put it in the bin"."""

from __future__ import annotations

from stageguard_ros.core.wording.goal import Action, Goal
from stageguard_ros.core.wording.noun import Noun

_SWITCHING = (Action.TURN_ON, Action.TURN_OFF)
# For each action, the ones that may come before it as a part of it.
_PREPARED_BY = {
    Action.PICK: (Action.PICK,),
    Action.MOVE: (Action.PICK,),
    Action.PLACE: (Action.PICK, Action.MOVE),
    Action.HANG: (Action.PICK,),
    Action.GIVE: (Action.PICK,),
    Action.OPEN: (Action.PICK,),
    Action.CLOSE: (Action.PICK,),
}
# And the ones by which it is done, whichever is named first.
_DONE_BY = {
    Action.CLOSE: (Action.PUSH, Action.CLOSE),
    Action.OPEN: (Action.PULL, Action.OPEN),
    **{action: (Action.TURN, Action.PRESS, Action.FLIP, action) for action in _SWITCHING},
}


def join(first: Goal, second: Goal) -> Goal | None:
    """None if they have different goals."""
    main = _main(first, second)
    if not main:
        return None
    other = second if main is first else first
    if main.action in _SWITCHING and _is_control_of(other.object, main.object):
        thing = main.object
    elif first.object and second.object and not first.same_thing(second):
        return None
    else:
        thing = _fuller(first.object, second.object)
    if not (where := _destination(first, second)) or (first.source and second.source):
        return None
    return Goal(
        main.action,
        thing,
        *where,
        source=first.source or second.source,
        tool=first.tool or second.tool,
        manners=first.manners | second.manners,
        negated=first.negated or second.negated,
        leftovers=first.leftovers + second.leftovers,
    )


def _main(first: Goal, second: Goal) -> Goal | None:
    if first.action in (Action.REACH, *_PREPARED_BY.get(second.action, ())):
        return second
    if first.action in _DONE_BY.get(second.action, ()):
        return second
    if second.action in _DONE_BY.get(first.action, ()):
        return first
    if second.action is Action.RELEASE and first.action in (Action.PLACE, Action.MOVE):
        return first
    # "Pick it up and drop it in the bin", and "set it down so that it rests on the plate".
    is_placed = second.action in (Action.PLACE, Action.RELEASE) and second.destination
    if is_placed and first.action in (Action.PICK, Action.PLACE) and not first.destination:
        return second
    return None


def _is_control_of(control: Noun | None, thing: Noun | None) -> bool:
    if not control or not thing or not control.is_a("control"):
        return False
    return control.modifiers <= {thing.head, "control", "power"}


def _fuller(first: Noun | None, second: Noun | None) -> Noun | None:
    if not first or not second:
        return first or second
    return second if first.is_pronoun or (first.fits(second) and first != second) else first


def _destination(first: Goal, second: Goal) -> tuple[str, Noun | None] | None:
    """The relation and the destination that both agree on."""
    ours, theirs = first.destination, second.destination
    if ours and theirs and not (theirs.fits(ours) or theirs.is_pronoun):
        return None
    if ours and first.action not in (Action.PLACE, Action.MOVE):
        return None
    # "Carry it over the bin and drop it in."
    is_on_the_way = first.action is Action.MOVE and first.relation in ("to", "above")
    if second.relation and first.relation not in ("", second.relation) and not is_on_the_way:
        return None
    return second.relation or first.relation, ours or theirs

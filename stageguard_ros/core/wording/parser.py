"""From an instruction to its goal."""

from __future__ import annotations

from dataclasses import replace

from stageguard_ros.core.limits import MAX_WORDING_CHARACTERS
from stageguard_ros.core.wording.clauses import BE, Clause, read_clauses
from stageguard_ros.core.wording.goal import Action, Goal
from stageguard_ros.core.wording.joining import join
from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.noun import Noun

_DIRECTED = {"into": "in", "onto": "on", "to": "to"}
_BESIDE = ("to the right of", "to the left of", "in front of", "behind", "next to")
_POSES = {"stand": "pose upright", "lay": "pose flat"}
_LOADING = ("load", "pack")  # "Load the basket with the can."
_KEEPING = ("", BE, "hold")
_OF_A_CABINET = ("in", "on", "into")
_PLACING = (Action.PLACE, Action.MOVE, Action.RELEASE)
_DIRECTABLE = (*_PLACING, Action.PUSH, Action.PULL, Action.POUR, Action.HANG)


def parse_goal(text: str) -> Goal | None:
    """None if it names no known action on a thing. Check `Goal.is_plain` before relying on it."""
    if len(text) > MAX_WORDING_CHARACTERS:
        return None
    goal: Goal | None = None
    for clause in read_clauses(text):
        step = _goal_of(clause, goal)
        if not goal and not step:
            return None
        if goal:
            unjoined = replace(goal, leftovers=(*goal.leftovers, clause.verb or "and"))
            step = (step and join(goal, step)) or unjoined
        goal = step
    if not goal or not goal.object or (goal.relation == "to" and not goal.destination):
        return None
    if goal.action in _DIRECTABLE and not goal.destination and goal.object.ends_in_side:
        # "Move the cup in the middle" may say which cup, or where to.
        goal = replace(goal, leftovers=(*goal.leftovers, goal.thing))
    elif goal.action in _PLACING and goal.destination:
        goal = replace(goal, action=Action.PLACE)
    return _without_handles(_with_usual_relation(goal))


def _goal_of(clause: Clause, earlier: Goal | None) -> Goal | None:
    if not clause.verb and clause.leftovers:  # What looks like its object may be an unknown verb.
        return None
    clause = _in_usual_order(clause, is_first=not earlier)
    particles, thing, phrases = _particles(clause), clause.object, clause.phrases
    particle = particles[0] if particles else ""
    subject = earlier.object if earlier and (not thing or thing.is_pronoun) else thing
    if not (action := _action(clause.verb or BE, particle, subject)):
        return None
    manners = (each.split() for each in (*clause.manners, _POSES.get(clause.verb)) if each)
    goal = Goal(
        action,
        thing,
        relation=particle if action is Action.PLACE and particle in ("in", "on") else "",
        manners=frozenset((aspect, value) for aspect, value in manners),
        negated=clause.negated,
        leftovers=(*clause.leftovers, *particles[1:]),
    )
    # The table goes without saying in "on the table, to the right of the plate".
    is_beside = any(each in _BESIDE for each, _ in phrases)
    for relation, noun in phrases:
        if not (is_beside and relation in ("on", "onto") and noun.is_a("support")):
            goal = _with_phrase(goal, relation, noun, clause.verb)
    if goal.action is Action.PLACE and not goal.relation and particle != "down":
        # "The pot is off the table" is a pick. "Stow the pot" leaves it to another clause where.
        if clause.verb not in ("", BE):
            return replace(goal, action=Action.MOVE, relation="to")
        return replace(goal, action=Action.PICK) if goal.source else None
    return goal


def _particles(clause: Clause) -> list[str]:
    """Without those that only strengthen another word."""
    particles = list(dict.fromkeys(clause.particles))
    if "back" in particles and (clause.phrases or len(particles) > 1):
        particles.remove("back")
    if "held" in particles and "up" in particles:
        particles.remove("up")
    return particles


def _in_usual_order(clause: Clause, is_first: bool) -> Clause:
    """Rewrites the idioms in which the thing handled is not the verb's object."""
    thing, verb = clause.object, clause.verb
    if not clause.phrases:
        return clause
    *others, (relation, noun) = clause.phrases
    if relation == "with" and verb in _LOADING and thing and not others:
        return replace(clause, object=noun, phrases=[("to", thing)])
    if relation == "with" and not verb and not thing:  # "Into the bin with it."
        return replace(clause, object=noun, phrases=others)
    if verb == "move" and relation == "to" and is_first and not thing:
        return replace(clause, verb="approach", object=noun, phrases=others)
    if verb == "push" and relation == "on" and not thing:
        return replace(clause, object=noun, phrases=others)
    if thing and thing.is_a("drawer") and noun.head == "cabinet" and relation in _OF_A_CABINET:
        inward = ["in"] if relation == "into" and "shut" not in clause.particles else []
        drawer = replace(thing.part_of(noun), text=thing.text)
        return replace(clause, object=drawer, phrases=others, particles=clause.particles + inward)
    return clause


def _action(verb: str, particle: str, thing: Noun | None) -> Action | None:
    actions = lexicon().actions
    kinds = [kind for kind in actions if kind and thing and _is_or_works(thing, kind)]
    found = (actions[kind].get((verb, particle)) for kind in (*kinds, ""))
    return next((Action(each) for each in found if each), None)


def _is_or_works(thing: Noun, kind: str) -> bool:
    """The stove's knob counts as the stove."""
    return thing.is_a(kind) or (
        thing.is_a("control") and bool(thing.modifiers & lexicon().kinds[kind])
    )


def _with_phrase(goal: Goal, relation: str, noun: Noun, verb: str) -> Goal:
    action = goal.action
    if action is Action.PICK and relation in ("above", "away from") and noun.is_a("support"):
        relation = "from"
    if action is Action.PICK and (relation in _DIRECTED or (verb == "get" and relation != "from")):
        action = Action.MOVE if relation != "with" else action
    # "Grab the cup on the shelf" says where it was, and "hold it on the shelf" where it stays.
    is_found_there = action is Action.PICK and relation in ("in", "on") and verb not in _KEEPING
    is_source = relation == "from" or is_found_there
    if is_source and not goal.source:
        is_taken = action in (Action.REMOVE, Action.PULL)
        return replace(goal, action=Action.PICK if is_taken else action, source=noun)
    if relation == "with" and not goal.tool:
        return replace(goal, tool=noun)
    relation = _DIRECTED.get(relation, relation)
    if is_source or relation == "with" or goal.destination or goal.relation not in ("", relation):
        return replace(goal, leftovers=(*goal.leftovers, f"{relation} {noun.text}"))
    return replace(goal, action=action, relation=relation, destination=noun)


def _with_usual_relation(goal: Goal) -> Goal:
    """What goes "to" a basket goes in it, and what goes "to" a plate goes on it."""
    if goal.action is Action.PLACE and goal.relation == "to" and goal.destination:
        for kind, relation in (("container", "in"), ("surface", "on")):
            if goal.destination.is_a(kind):
                return replace(goal, relation=relation)
    return goal


def _without_handles(goal: Goal) -> Goal:
    """A pot is lifted by its handle, a microwave opened by its door, a stove lit by its knob."""
    thing, kinds = goal.object, lexicon().kinds
    if thing and thing.whole and thing.head == "handle" and goal.action is Action.PICK:
        whole = replace(thing.whole, text=thing.text)
        return replace(goal, object=whole, manners=goal.manners | {("grip", "handle")})
    if thing and goal.action in (Action.TURN_ON, Action.TURN_OFF) and thing.is_a("control"):
        wholes = thing.modifiers & kinds["appliance"]
    elif thing and goal.action in (Action.OPEN, Action.CLOSE) and thing.head == "door":
        wholes = thing.modifiers & kinds["container"]
    else:
        return goal
    if len(wholes) != 1:
        return goal
    (head,) = wholes
    return replace(
        goal, object=replace(thing, head=head, said=head, modifiers=thing.modifiers - wholes)
    )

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
_PLACING = (Action.PLACE, Action.MOVE, Action.RELEASE)


def parse_goal(text: str) -> Goal | None:
    """None if it names no known action on a thing. Check `Goal.is_plain` before relying on it."""
    if len(text) > MAX_WORDING_CHARACTERS:
        return None
    goal: Goal | None = None
    for clause in read_clauses(text):
        step = _goal_of(clause, goal.object if goal else None)
        if not goal and not step:
            return None
        if goal:
            unjoined = replace(goal, leftovers=(*goal.leftovers, clause.verb or "and"))
            step = (step and join(goal, step)) or unjoined
        goal = step
    if not goal or not goal.object:
        return None
    if goal.action in _PLACING and goal.destination:
        goal = replace(goal, action=Action.PLACE)
    return _without_handles(_with_usual_relation(goal))


def _goal_of(clause: Clause, earlier: Noun | None) -> Goal | None:
    particles = list(dict.fromkeys(clause.particles))
    if "back" in particles and (clause.phrases or len(particles) > 1):
        particles.remove("back")
    if "held" in particles and "up" in particles:
        particles.remove("up")
    thing, phrases = clause.object, clause.phrases
    if clause.verb in _LOADING and thing and [each for each, _ in phrases] == ["with"]:
        thing, phrases = phrases[0][1], [("to", thing)]
    particle = particles[0] if particles else ""
    subject = thing if thing and not thing.is_pronoun else earlier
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
    for relation, noun in phrases:
        # The table goes without saying in "on the table, to the right of the plate".
        is_beside = any(each in _BESIDE for each, _ in phrases)
        if not (is_beside and relation in ("on", "onto") and noun.is_a("support")):
            goal = _with_phrase(goal, relation, noun, clause.verb or BE)
    if goal.action is Action.PLACE and not goal.relation and particle != "down":
        # "The pot is off the table" is a pick. "Stow the pot" does not say where it ends up.
        is_taken = goal.source and clause.verb in ("", BE)
        return replace(goal, action=Action.PICK) if is_taken else None
    return goal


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
    if action is Action.PICK and (relation in _DIRECTED or (verb == "get" and relation != "from")):
        action = Action.MOVE if relation != "with" else action
    is_source = relation == "from" or (action is Action.PICK and relation in ("in", "on"))
    if is_source and not goal.source:
        return replace(goal, action=Action.PICK if action is Action.REMOVE else action, source=noun)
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
    """To open a microwave's door is to open it, and to turn on a stove's knob is to turn it on."""
    thing, kinds = goal.object, lexicon().kinds
    if thing and goal.action in (Action.TURN_ON, Action.TURN_OFF) and thing.is_a("control"):
        wholes = thing.modifiers & kinds["appliance"]
    elif thing and goal.action in (Action.OPEN, Action.CLOSE) and thing.head == "door":
        wholes = thing.modifiers & kinds["container"]
    else:
        return goal
    if len(wholes) != 1:
        return goal
    (head,) = wholes
    return replace(goal, object=replace(thing, head=head, modifiers=thing.modifiers - wholes))

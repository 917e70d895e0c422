"""The things and goals of some learned tasks, and which of them a wording names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.wording.goal import Action, Goal
from stageguard_ros.core.wording.noun import Noun
from stageguard_ros.core.wording.noun_reader import nouns_in
from stageguard_ros.core.wording.parser import parse_goal


def after(goal: Goal | None, previous: Goal | None) -> Goal | None:
    """After "pick up the red mug", "it" and "the mug" are the red mug."""
    if not goal or not goal.object or not previous or not previous.object:
        return goal
    if previous.action is Action.PICK and goal.action is not Action.PICK:
        is_held = goal.object.is_pronoun or goal.object.fits(previous.object)
        return replace(goal, object=previous.object) if is_held else goal
    meant = [each for each in (previous.object, previous.destination) if each]
    if len(meant) > 1 and goal.action in (Action.OPEN, Action.CLOSE):
        meant = [each for each in meant if each.is_a("closable")]
    return replace(goal, object=meant[0]) if goal.object.is_pronoun and len(meant) == 1 else goal


@dataclass(frozen=True)
class Scene:
    """`things` maps each learned name to a fuller one, where the task's instruction has that."""

    goals: Sequence[tuple[str, Goal]]
    things: dict[Noun, Noun]

    @classmethod
    def of(cls, task: Task) -> Scene:
        named: list[Noun] = []
        goals, goal = [], None
        for stage in task.leaves:
            goal = after(parse_goal(stage.instruction), goal)
            if goal and goal.is_plain:
                goals.append((stage.instruction, goal))
                named += filter(None, (goal.object, goal.destination, goal.source, goal.tool))
            else:
                named += nouns_in(stage.instruction)
        mentioned = nouns_in(task.instruction)
        things = {each: _fuller(each, mentioned) for each in named}
        # What the task mentions and no stage handles is still there to be mistaken for another.
        extras = [each for each in mentioned if not any(map(each.fits, things.values()))]
        return cls(goals, things | {each: each for each in extras})

    @classmethod
    def union(cls, scenes: Iterable[Scene]) -> Scene:
        goals: list[tuple[str, Goal]] = []
        things: dict[Noun, Noun] = {}
        for scene in scenes:
            goals += scene.goals
            things = scene.things | things
        return cls(goals, things)

    def has_kind_of(self, noun: Noun) -> bool:
        return any(noun.head == each.head or noun.fits(each) for each in self.things)

    def match(self, goal: Goal) -> str:
        """The one learned instruction with this goal, or nothing."""
        if not goal.is_plain:
            return ""
        found = {text: its for text, its in self.goals if self._agree(goal, its)}
        # Several may differ in a detail, such as the grip or where the thing is taken from.
        closest = [text for text, its in found.items() if _details(its) == _details(goal)]
        choices = closest or [*found]
        return choices[0] if len(choices) == 1 else ""

    def _agree(self, goal: Goal, learned: Goal) -> bool:
        is_placing = goal.action is Action.PLACE and goal.relation == "to"
        relations = ("to", "in", "on") if is_placing else (goal.relation,)
        manners = dict(learned.manners)
        is_from_table = bool(goal.source and goal.source.is_a("support") and not learned.source)
        return (
            goal.action is learned.action
            and learned.relation in relations
            and self._names(goal.object, learned.object)
            and self._names(goal.destination, learned.destination)
            and (
                not goal.tool
                or self._names(goal.tool, learned.tool)
                or self._is_company(goal.tool, learned)
            )
            and (
                not goal.source
                or (is_from_table and not goal.source.modifiers)
                or self._names(goal.source, learned.source)
            )
            and all(manners.get(aspect, value) == value for aspect, value in goal.manners)
        )

    def _is_company(self, noun: Noun, learned: Goal) -> bool:
        """In "put it in the basket with the soup", the soup is no tool if it goes there too."""
        return learned.action is Action.PLACE and any(
            its.action is Action.PLACE
            and its.destination == learned.destination
            and its.object != learned.object
            and self._names(noun, its.object)
            for _, its in self.goals
        )

    def _names(self, noun: Noun | None, learned: Noun | None) -> bool:
        """Whether it fits the learned thing better than any other here."""
        if not noun or not learned:
            return noun is learned
        fitting = [each for each, full in self.things.items() if noun.fits(each) or noun.fits(full)]
        equal = [each for each in fitting if noun.equals(each)]
        literal = [each for each in equal if each == noun]
        return (literal or equal or fitting) == [learned]


def _details(goal: Goal) -> tuple[object, ...]:
    return goal.manners, bool(goal.source), bool(goal.tool)


def _fuller(noun: Noun, mentioned: Sequence[Noun]) -> Noun:
    found = {each for each in mentioned if noun.fits(each)}
    return found.pop() if len(found) == 1 else noun

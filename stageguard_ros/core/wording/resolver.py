"""Reads each stage of a plan as one of a student's learned instructions, or as none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property

from stageguard_ros.core.limits import MAX_WORDING_CHARACTERS
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.wording.goal import Goal
from stageguard_ros.core.wording.lexicon import lexicon
from stageguard_ros.core.wording.parser import parse_goal
from stageguard_ros.core.wording.scanner import COMMA, Scanner, Words, plain
from stageguard_ros.core.wording.scene import Scene, after

_NAME_VOTES = 1.5  # The plan's name outweighs one other stage, but not two.
_QUOTED_CHARACTERS = 100


class Resolver:
    """A false match can break a robot and a missed one cannot, so doubt leaves a stage unread."""

    def __init__(self, learned: Sequence[Task]) -> None:
        self._tasks = learned
        stages = [stage for task in learned for stage in task.leaves]
        self._taught = {(stage.instruction, stage.means) for stage in stages}
        texts = [stage.instruction for stage in stages]
        self._exact = {plain(text): text for text in texts} | {text: text for text in texts}

    def read(self, task: Task) -> Task:
        """The plan, with `read_as` or `unreadable` on each leaf. A given `read_as` is kept."""
        known = [self._known(stage) for stage in task.leaves]
        if all(known):
            return task.with_leaves(
                replace(stage, read_as=text) for stage, text in zip(task.leaves, known, strict=True)
            )
        goals: list[Goal | None] = []
        for stage, text in zip(task.leaves, known, strict=True):
            goal = parse_goal(text or stage.means or stage.instruction)
            goals.append(after(goal, goals[-1] if goals else None))
        votes = [self._votes(number, known, goals) for number in range(len(self._tasks))]
        leaves = []
        for index, (stage, goal) in enumerate(zip(task.leaves, goals, strict=True)):
            scores = [
                sum(its) - its[index] + _NAME_VOTES * (learned.name == task.name)
                for learned, its in zip(self._tasks, votes, strict=True)
            ]
            context = [number for number, score in enumerate(scores) if score == max(scores)]
            if not (text := known[index]) and not stage.means:
                text = self._reworded(stage.instruction, goal, context, task.name)
            problem = "" if text else self._problem(stage, goal, context)
            leaves.append(replace(stage, read_as=text, unreadable=problem))
        return task.with_leaves(leaves)

    @cached_property
    def _scenes(self) -> list[Scene]:
        return [Scene.of(task) for task in self._tasks]

    @cached_property
    def _by_gist(self) -> dict[Words, set[str]]:
        found: dict[Words, set[str]] = {}
        for text in self._exact.values():
            found.setdefault(_gist(text), set()).add(text)
        return found

    def _known(self, stage: Stage) -> str:
        # Training teaches a stage under its own words, whatever it `means`.
        if stage.read_as or (stage.instruction, stage.means) in self._taught:
            return stage.read_as or stage.instruction
        text = stage.means or stage.instruction
        return self._exact.get(text) or self._exact.get(plain(text), "")

    def _votes(self, number: int, known: Sequence[str], goals: Sequence[Goal | None]) -> list[bool]:
        """Which stages of the plan could be stages of that learned task."""
        own = {stage.instruction for stage in self._tasks[number].leaves}
        return [
            text in own if text else bool(goal and self._scenes[number].match(goal))
            for text, goal in zip(known, goals, strict=True)
        ]

    def _reworded(self, text: str, goal: Goal | None, context: Sequence[int], name: str) -> str:
        if len(text) > MAX_WORDING_CHARACTERS:
            return ""
        if not goal or not goal.object or not goal.is_plain:
            same = self._by_gist.get(_gist(text), set())
            return min(same) if len(same) == 1 else ""
        scene = Scene.union(self._scenes[number] for number in context)
        # A plan may mix learned tasks, unless its name says that it is one of them.
        is_named = any(self._tasks[number].name == name for number in context)
        if not is_named and not scene.has_kind_of(goal.object):
            scene = Scene.union(self._scenes)
        return scene.match(goal)

    def _problem(self, stage: Stage, goal: Goal | None, context: Sequence[int]) -> str:
        text = stage.means or stage.instruction
        own = {each.instruction for number in context for each in self._tasks[number].leaves}
        words = plain(text[:MAX_WORDING_CHARACTERS]).split()

        def nearness(learned: str) -> tuple[float, bool, str]:
            likeness = SequenceMatcher(None, words, plain(learned).split()).ratio()
            return likeness + _shared(goal, self._goals.get(learned)), learned in own, learned

        nearest = max(self._exact.values(), key=nearness)
        quoted = text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}..."
        if stage.means:
            return (
                f"stage '{stage.name}' means '{quoted}', which the student never learned; the "
                f"nearest learned wording is '{nearest}'. Correct `means:`, or train on this task"
            )
        return (
            f"the student never learned '{quoted}', so it cannot judge stage '{stage.name}'; the "
            f"nearest learned wording is '{nearest}'. If that is the same step, give it as the "
            "stage's `means:`, and otherwise train on this task"
        )

    @cached_property
    def _goals(self) -> dict[str, Goal]:
        return {text: goal for scene in self._scenes for text, goal in scene.goals}


def _shared(goal: Goal | None, learned: Goal | None) -> float:
    """The thing counts for more than the action."""
    if not goal or not learned or not goal.object or not learned.object:
        return 0.0
    return (goal.object.head == learned.object.head) + (goal.action is learned.action) / 2


def _gist(text: str) -> Words:
    """Its words without "the", pauses, or courtesies at either end. It needs no grammar."""
    words: list[str] = []
    scanner, end = Scanner(text), 0
    while scanner.word():
        start = scanner.at
        if scanner.take(lexicon().courtesies):
            words += scanner.words[start : scanner.at] if words else ()
        elif (word := scanner.skip()) not in ("the", COMMA):
            words.append(word)
            end = len(words)
    return tuple(words[:end])

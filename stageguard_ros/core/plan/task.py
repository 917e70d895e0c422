"""A task: the plan of stages that the monitor watches."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.fields import Fields
from stageguard_ros.core.limits import MAX_STAGE_DEPTH, MAX_STAGES
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.plan.precedence import ANY, REPETITION_MARK, Leaves, Precedence
from stageguard_ros.core.robot import Robot

TASK_VERSION = 2
END = "end"

_COMMON_KEYS = ("name", "instruction", "stages")
_GROUP_KEYS = (*_COMMON_KEYS, "order", "repeat", "optional")
_LEAF_KEYS = (
    *_COMMON_KEYS,
    "repeat",
    "optional",
    "means",
    "holds_until",
    "timeout_s",
    "stall_s",
    "conditions",
    "ends_with",
)
_ENDINGS = ("grasp", "release", "pause")
_LISTED = "listed"


@dataclass(frozen=True)
class Stage:
    """One step of a plan, or with `stages`, a group of steps.

    `means` is the learned instruction that the task file says this one stands for. A student that
    reads the plan sets `read_as` to the one it will judge, or says why the stage is `unreadable`.
    Those two belong to that student, so they are never stored.

    A repeated stage is a leaf for each `repetition`, which counts from 1 and ends the leaf's name.
    """

    name: str
    instruction: str
    holds_until: str | None = None
    timeout_s: float | None = None
    stall_s: float | None = None
    stages: tuple[Stage, ...] = ()
    conditions: tuple[Condition, ...] = ()
    ends_with: str = ""
    means: str = ""
    read_as: str = field(default="", compare=False)
    unreadable: str = field(default="", compare=False)
    order: str = ""
    repeat: int = 1
    optional: bool = False
    repetition: int = 0

    @property
    def written_name(self) -> str:
        """Its name in the task file."""
        return self.name.rpartition(REPETITION_MARK)[0] if self.repetition else self.name

    @property
    def wording(self) -> str:
        """The words that a student is asked."""
        return self.read_as or self.instruction

    @property
    def remark(self) -> str:
        """What the user should know of how it was read. Nothing, if as it is written."""
        if self.wording == self.instruction:
            return self.unreadable
        return (
            f"stage '{self.written_name}' says '{self.instruction}', "
            f"which is read as '{self.wording}'"
        )

    def to_dict(self) -> dict[str, Any]:
        nested = {
            "stages": [stage.to_dict() for stage in self.stages],
            "conditions": {each.joint: each.to_data() for each in self.conditions},
        }
        unsaid = {"read_as": "", "unreadable": "", "repeat": self.repeat > 1 and self.repeat}
        stored = vars(self) | nested | unsaid
        return {key: value for key, value in stored.items() if value}

    def walk(self) -> Iterator[Stage]:
        yield self
        for stage in self.stages:
            yield from stage.walk()


@dataclass(frozen=True)
class Task:
    """A named plan. The monitor watches its leaves, and stage indices count leaves only."""

    name: str
    instruction: str
    stages: tuple[Stage, ...]
    order: str = ""

    def __post_init__(self) -> None:
        if not self.stages:
            raise StageGuardError(f"task '{self.name}' has no stages; add one or more")
        if _leaf_count(self.stages) > MAX_STAGES:
            raise StageGuardError(
                f"with its repeats, the task has more than {MAX_STAGES} stages; split it"
            )
        names = [stage.name for stage in self.walk()]
        names += [stage.name for stage in self.leaves if stage.repetition]
        for name in names:
            if names.count(name) > 1:
                raise StageGuardError(f"two stages are named '{name}'; rename one")
        if END in names:
            raise StageGuardError(f"'{END}' is reserved for holds_until; rename that stage")
        if len(self.precedence.dispensable(Leaves())) == len(self.leaves):
            raise StageGuardError(
                f"all of task '{self.name}' is optional, so it is done before it begins; "
                "remove `optional` from a stage"
            )
        _ = self.hold_ends

    def walk(self) -> Iterator[Stage]:
        for stage in self.stages:
            yield from stage.walk()

    @cached_property
    def precedence(self) -> Precedence:
        return Precedence(self.stages, self.order)

    @cached_property
    def leaves(self) -> tuple[Stage, ...]:
        return tuple(self.precedence.leaves)

    @property
    def allows_any_order(self) -> bool:
        return any(len(its) < index for index, its in enumerate(self.precedence.before))

    @property
    def is_linear(self) -> bool:
        """Whether there is only one way through it."""
        return not (self.precedence.optional or self.allows_any_order)

    def with_leaves(self, leaves: Iterable[Stage]) -> Task:
        """The same groups, with each leaf replaced by the one of its name."""
        by_name = {leaf.written_name: leaf for leaf in leaves}

        def rebuilt(stage: Stage) -> Stage:
            if stage.stages:
                return replace(stage, stages=tuple(map(rebuilt, stage.stages)))
            return replace(by_name.get(stage.name, stage), name=stage.name, repetition=0)

        return replace(self, stages=tuple(map(rebuilt, self.stages)))

    def index(self, name: str) -> int:
        """Of a repeated stage's name, the first time."""
        return self.indices(name)[0]

    def indices(self, name: str) -> list[int]:
        leaves = enumerate(self.leaves)
        if named := [index for index, stage in leaves if name in (stage.name, stage.written_name)]:
            return named
        raise StageGuardError(
            f"task '{self.name}' has no stage '{name}' to watch; "
            f"use one of {listing(stage.name for stage in self.leaves)}"
        )

    def signals(self, joints: Collection[str]) -> tuple[str, ...]:
        """What its conditions read, besides the positions of these joints."""
        named = (condition.joint for stage in self.leaves for condition in stage.conditions)
        return tuple(name for name in dict.fromkeys(named) if name not in joints)

    def check_conditions(self, spec: InputSpec, robot: Robot) -> None:
        for stage in self.leaves:
            with located(f"stage '{stage.written_name}'"):
                for condition in stage.conditions:
                    condition.check(spec, robot)

    @cached_property
    def occurrences(self) -> tuple[tuple[int, ...], ...]:
        """For each leaf, the leaves with its wording, which a student cannot tell apart."""
        texts = [stage.wording.casefold().rstrip(".") for stage in self.leaves]
        return tuple(tuple(i for i, other in enumerate(texts) if other == text) for text in texts)

    @cached_property
    def hold_ends(self) -> tuple[Leaves | None, ...]:
        """For each leaf, those that `holds_until` names. There are none in a hold without end."""
        return tuple(map(self._hold_end, range(len(self.leaves))))

    def _hold_end(self, index: int) -> Leaves | None:
        stage, order = self.leaves[index], self.precedence
        if stage.holds_until in (None, END):
            return Leaves() if stage.holds_until else None
        holds = f"stage '{stage.written_name}' holds until '{stage.holds_until}'"
        if stage.holds_until not in order.parts:
            names = [*(each.name for each in self.walk()), END]
            raise StageGuardError(f"{holds}, which is no stage; use one of {listing(names)}")
        for part in order.parts[stage.holds_until]:
            if not part <= order.before[index]:
                return part
        raise StageGuardError(
            f"{holds}, which comes before it; name itself, a later stage or '{END}'"
        )

    @classmethod
    def from_dict(cls, data: object, strict: bool = True) -> Task:
        fields = Fields(data, "the task", ("version", *_COMMON_KEYS, "order"), strict)
        fields.require_version(TASK_VERSION)
        name = fields.text("name")
        stages = _parse_stages(fields, 1, iter(range(1, MAX_STAGES + 1)))
        return cls(name, fields.text("instruction", name), stages, _parse_order(fields, name))

    def to_dict(self) -> dict[str, Any]:
        """In the oldest version that holds it. An older release would skip the newer keys."""
        whole = Stage(self.name, self.instruction, stages=self.stages, order=self.order)
        versions = [condition.task_version for each in self.leaves for condition in each.conditions]
        versions += [2 for each in whole.walk() if each.order or each.optional or each.repeat > 1]
        return {"version": max(versions, default=1), **whole.to_dict()}


def _leaf_count(stages: Iterable[Stage]) -> int:
    return sum(stage.repeat * (_leaf_count(stage.stages) or 1) for stage in stages)


def _parse_order(fields: Fields, name: str) -> str:
    if (order := fields.text("order", _LISTED).lower()) not in (ANY, _LISTED):
        raise StageGuardError(f"'{name}' has the order '{order}'; use {ANY} or {_LISTED}")
    return ANY if order == ANY else ""


def _parse_repeat(fields: Fields, name: str) -> int:
    if (repeat := fields.number("repeat", 1)) < 1 or repeat % 1:
        raise StageGuardError(
            f"stage '{name}' is repeated {repeat:g} times; use a whole number from 1 up"
        )
    return int(repeat)


def _parse_stages(parent: Fields, depth: int, numbers: Iterator[int]) -> tuple[Stage, ...]:
    if depth > MAX_STAGE_DEPTH:
        raise StageGuardError(f"stages nest deeper than {MAX_STAGE_DEPTH} levels; flatten them")
    stages = []
    for data in parent.items("stages"):
        if (number := next(numbers, None)) is None:
            raise StageGuardError(f"the task has more than {MAX_STAGES} stages; split it")
        is_group = isinstance(data, dict) and "stages" in data
        fields = parent.child(data, f"stage {number}", _GROUP_KEYS if is_group else _LEAF_KEYS)
        name, ends_with = fields.text("name"), fields.text("ends_with", "").lower()
        if ends_with not in ("", *_ENDINGS):
            raise StageGuardError(
                f"stage '{name}' ends with '{ends_with}'; use {listing(_ENDINGS)}"
            )
        conditions = fields.mapping("conditions").items()
        stages.append(
            Stage(
                name=name,
                instruction=fields.text("instruction", name if is_group else None),
                holds_until=fields.text("holds_until", "") or None,
                timeout_s=fields.duration_s("timeout_s"),
                stall_s=fields.duration_s("stall_s"),
                stages=_parse_stages(fields, depth + 1, numbers) if is_group else (),
                conditions=tuple(Condition.parse(*each, fields, name) for each in conditions),
                ends_with=ends_with,
                means=fields.text("means", ""),
                order=_parse_order(fields, name) if is_group else "",
                repeat=_parse_repeat(fields, name),
                optional=fields.flag("optional"),
            )
        )
    return tuple(stages)

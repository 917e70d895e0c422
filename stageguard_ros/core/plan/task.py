"""A task: the plan of stages that the monitor watches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.fields import Fields
from stageguard_ros.core.limits import MAX_STAGE_DEPTH, MAX_STAGES
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.robot import Robot

TASK_VERSION = 1
END = "end"

_GROUP_KEYS = ("name", "instruction", "stages")
_LEAF_KEYS = (
    *_GROUP_KEYS,
    "means",
    "holds_until",
    "timeout_s",
    "stall_s",
    "conditions",
    "ends_with",
)
_ENDINGS = ("grasp", "release", "pause")


@dataclass(frozen=True)
class Stage:
    """One step of a plan, or with `stages`, a group of steps.

    `means` is the learned instruction that the task file says this one stands for. A student that
    reads the plan sets `read_as` to the one it will judge, or says why the stage is `unreadable`.
    Those two belong to that student, so they are never stored.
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

    @property
    def wording(self) -> str:
        """The words that a student is asked."""
        return self.read_as or self.instruction

    @property
    def remark(self) -> str:
        """What the user should know of how it was read. Nothing, if as it is written."""
        if self.wording == self.instruction:
            return self.unreadable
        return f"stage '{self.name}' says '{self.instruction}', which is read as '{self.wording}'"

    def to_dict(self) -> dict[str, Any]:
        nested = {
            "stages": [stage.to_dict() for stage in self.stages],
            "conditions": {each.joint: each.to_data() for each in self.conditions},
        }
        stored = vars(self) | nested | {"read_as": "", "unreadable": ""}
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

    def __post_init__(self) -> None:
        names = [stage.name for stage in self.walk()]
        if not names:
            raise StageGuardError(f"task '{self.name}' has no stages; add one or more")
        for name in names:
            if names.count(name) > 1:
                raise StageGuardError(f"two stages are named '{name}'; rename one")
        if END in names:
            raise StageGuardError(f"'{END}' is reserved for holds_until; rename that stage")
        for index, stage in enumerate(self.leaves):
            if self._hold_ends[index] < index:
                raise StageGuardError(
                    f"stage '{stage.name}' holds until '{stage.holds_until}', which comes before "
                    f"it; name itself, a later stage or '{END}'"
                )

    def walk(self) -> Iterator[Stage]:
        for stage in self.stages:
            yield from stage.walk()

    @cached_property
    def leaves(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.walk() if not stage.stages)

    def with_leaves(self, leaves: Iterable[Stage]) -> Task:
        """The same groups, with each leaf replaced by the one of its name."""
        by_name = {leaf.name: leaf for leaf in leaves}

        def rebuilt(stage: Stage) -> Stage:
            if stage.stages:
                return replace(stage, stages=tuple(map(rebuilt, stage.stages)))
            return by_name.get(stage.name, stage)

        return replace(self, stages=tuple(map(rebuilt, self.stages)))

    def index(self, name: str) -> int:
        for index, stage in enumerate(self.leaves):
            if stage.name == name:
                return index
        raise StageGuardError(
            f"task '{self.name}' has no stage '{name}' to watch; "
            f"use one of {listing(stage.name for stage in self.leaves)}"
        )

    def check_conditions(self, spec: InputSpec, robot: Robot) -> None:
        for stage in self.leaves:
            with located(f"stage '{stage.name}'"):
                for condition in stage.conditions:
                    condition.check(spec, robot)

    def holding(self, position: int) -> tuple[int, ...]:
        """The finished stages that can still come undone while stage `position` is under way."""
        return tuple(index for index in range(position) if self._hold_ends[index] >= position)

    @cached_property
    def occurrences(self) -> tuple[tuple[int, ...], ...]:
        """For each leaf, the leaves with its wording, which a student cannot tell apart."""
        texts = [stage.wording.casefold().rstrip(".") for stage in self.leaves]
        return tuple(tuple(i for i, other in enumerate(texts) if other == text) for text in texts)

    @cached_property
    def _hold_ends(self) -> tuple[int, ...]:
        """For each leaf, the index of the leaf whose completion releases it."""
        last = len(self.leaves) - 1
        ends = {stage.name: self.index([*stage.walk()][-1].name) for stage in self.walk()}
        ends[END] = last + 1
        for stage in self.leaves:
            if stage.holds_until is not None and stage.holds_until not in ends:
                raise StageGuardError(
                    f"stage '{stage.name}' holds until '{stage.holds_until}', which is no stage; "
                    f"use one of {listing(ends)}"
                )
        # An instruction's next occurrence must look undone, so it ends the hold of this one.
        return tuple(
            min(
                [min(index + 1, last) if stage.holds_until is None else ends[stage.holds_until]]
                + [later - 1 for later in self.occurrences[index] if later > index]
            )
            for index, stage in enumerate(self.leaves)
        )

    @classmethod
    def from_dict(cls, data: object, strict: bool = True) -> Task:
        fields = Fields(data, "the task", ("version", *_GROUP_KEYS), strict)
        fields.require_version(TASK_VERSION)
        name = fields.text("name")
        stages = _parse_stages(fields, 1, iter(range(1, MAX_STAGES + 1)))
        return cls(name, fields.text("instruction", name), stages)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": TASK_VERSION,
            **Stage(self.name, self.instruction, stages=self.stages).to_dict(),
        }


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
            )
        )
    return tuple(stages)

"""Signals: what conditions read besides joint positions, and where a robot file says they are."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.fields import Fields

EFFORT = ".effort"  # After a joint's name, it names a signal that needs no declaration.
NO_EFFORTS = (
    "no efforts come with the joints' positions; add them, or give its topic or column under "
    "'signals' in a robot file"
)

_NEVER = "never"
_SUBSCRIPTS = r"(?:\[[^\[\]]+\])*"
_FIELD = re.compile(rf"[A-Za-z]\w*{_SUBSCRIPTS}(?:\.[A-Za-z]\w*{_SUBSCRIPTS})*")
_COLUMN = re.compile(rf"[^\[\]]+{_SUBSCRIPTS}")


@dataclass(frozen=True)
class Element:
    """An array's element, by the name that the message or the data set gives it."""

    name: str


Step = str | int | slice | Element  # A field of a message, or a part of an array.


@dataclass(frozen=True)
class SignalSource:
    """A `field` of a topic, and a column of a data set. With neither, a program passes the value.

    `stale_s` is how long a reading counts. None stands for the monitor's own.
    """

    topic: str = ""
    field: str = "data"
    column: str = ""
    norm: bool = False
    stale_s: float | None = None

    @property
    def is_latched(self) -> bool:
        return self.stale_s == math.inf

    @property
    def column_name(self) -> str:
        return self.column.partition("[")[0].strip()

    @cached_property
    def field_steps(self) -> tuple[Step, ...]:
        parts = re.findall(r"(\w+)|\[(.+?)\]", self.field)
        return tuple(name or _subscript(inside) for name, inside in parts)

    @cached_property
    def column_steps(self) -> tuple[Step, ...]:
        return tuple(map(_subscript, re.findall(r"\[(.+?)\]", self.column)))

    @classmethod
    def parse(cls, name: str, data: object, robot: Fields) -> SignalSource:
        where = f"signal '{name}'"
        fields = robot.child(data or {}, where, cls.__dataclass_fields__)
        topic, column = fields.text("topic", ""), fields.text("column", "")
        if not _FIELD.fullmatch(field := fields.text("field", "data")):
            raise StageGuardError(
                f"{where} has the field '{field}'; write a path such as wrench.force.z or "
                "'data[2]', and for a vector's length add 'norm: true'"
            )
        if "field" in fields and not topic:
            raise StageGuardError(
                f"{where} has a field but no topic; add one, or choose a column's element as in "
                "column: 'observation.wrench[2]'"
            )
        if column and not _COLUMN.fullmatch(column):
            raise StageGuardError(
                f"{where} has the column '{column}'; write a name, or an element as in "
                "'observation.wrench[2]'"
            )
        return cls(topic, field, column, fields.flag("norm"), _stale_s(fields))

    def to_dict(self) -> dict[str, Any]:
        usual = asdict(SignalSource())
        given = {key: value for key, value in asdict(self).items() if value != usual[key]}
        return given | {"stale_s": _NEVER} if self.is_latched else given


def by_topic(sources: Mapping[str, SignalSource]) -> dict[str, dict[str, SignalSource]]:
    topics: dict[str, dict[str, SignalSource]] = {}
    for name, source in sources.items():
        topics.setdefault(source.topic, {})[name] = source
    return topics


def _stale_s(fields: Fields) -> float | None:
    if fields.says("stale_s", (_NEVER, "inf", ".inf")):
        return math.inf
    try:
        return fields.duration_s("stale_s")
    except StageGuardError as error:
        raise StageGuardError(f"{error}, or '{_NEVER}'") from error


def _subscript(text: str) -> Step:
    if re.fullmatch(r"-?\d{1,9}", text := text.strip()):
        return int(text)
    if span := re.fullmatch(r"(-?\d{1,9})? ?: ?(-?\d{1,9})?", text):
        return slice(*(int(end) if end else None for end in span.groups()))
    return Element(text)

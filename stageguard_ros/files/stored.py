"""Dataclasses to and from the JSON that StageGuard stores. Unknown keys are skipped."""

from typing import Any, TypeVar

import cattrs

from stageguard_ros.core.fields import check_version
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot

T = TypeVar("T")

# What reading JSON and `from_stored` raise on rubbish.
DAMAGED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

_converter = cattrs.Converter(detailed_validation=False)
for _kind in (Task, Robot):
    _converter.register_structure_hook(_kind, lambda data, cls: cls.from_dict(data, strict=False))
    _converter.register_unstructure_hook(_kind, lambda value: value.to_dict())


def to_stored(value: object, version: int) -> dict[str, Any]:
    return {"version": version, **_converter.unstructure(value)}


def from_stored(data: Any, cls: type[T], newest: int, where: object) -> T:
    check_version(data["version"], newest, where)
    return _converter.structure(data, cls)

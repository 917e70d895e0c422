"""Finds a signal's number in a message, from rclpy or from a bag, or in a data set's row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.samples import SignalSample
from stageguard_ros.core.signals import Element, SignalSource, Step

_VECTOR = ["x", "y", "z"]


def from_message(stamp_ns: int, message: Any, sources: Mapping[str, SignalSource]) -> SignalSample:
    """It leaves out a named element of another message, as an arm and a gripper share a topic."""
    values, problems = {}, {}
    names = getattr(message, "name", ())
    names = names if isinstance(names, list) else ()
    for name, source in sources.items():
        steps = source.field_steps
        if names and any(isinstance(s, Element) and s.name not in names for s in steps):
            continue
        try:
            values[name] = _number(_follow(message, steps, names), source.norm)
        except StageGuardError as error:
            problems[name] = f"'{source.field}' on {source.topic}: {error}"
    return SignalSample(stamp_ns, values, problems)


def from_row(
    stamp_ns: int,
    row: Mapping[str, Any],
    names: Mapping[str, Sequence[str]],
    sources: Mapping[str, SignalSource],
) -> SignalSample:
    """`row` has each column's value, and `names` the names of each column's elements."""
    values, problems = {}, {}
    for name, source in sources.items():
        value, its_names = row[source.column_name], names[source.column_name]
        # LeRobot stores a column of one element as a scalar.
        value = [value] if source.column_steps and not _is_array(value) else value
        try:
            values[name] = _number(_follow(value, source.column_steps, its_names), source.norm)
        except StageGuardError as error:
            problems[name] = f"column {source.column}: {error}"
    return SignalSample(stamp_ns, values, problems)


def _follow(value: Any, steps: Sequence[Step], names: Sequence[str]) -> Any:
    for step in steps:
        if isinstance(step, str):
            if step not in (known := _fields(value)):
                raise StageGuardError(
                    f"there is no field '{step}', only {listing(known)}; correct the robot file"
                )
            value = getattr(value, step)
        else:
            value = _part(value, step, names)
    return value


def _part(array: Any, step: int | slice | Element, names: Sequence[str]) -> Any:
    if not _is_array(array):
        raise StageGuardError("it is no array; correct the robot file")
    if isinstance(step, Element):
        if step.name not in names:
            raise StageGuardError(
                f"no element is named '{step.name}', only {listing(names)}; use one, or a number"
            )
        step = names.index(step.name)
    # A slice that is cut short would pass for a smaller force.
    last = step if isinstance(step, int) else max(step.start or 0, (step.stop or 0) - 1)
    if not -len(array) <= last < len(array):
        raise StageGuardError(
            f"the array has {len(array)} elements; check its source and the robot file"
        )
    return array[step]


def _number(value: Any, norm: bool) -> float:
    is_vector = _fields(value) == _VECTOR
    parts = [value.x, value.y, value.z] if is_vector else value if _is_array(value) else [value]
    if not len(parts):
        raise StageGuardError("the array is empty; check its source")
    if len(parts) > 1 and not norm:
        raise StageGuardError(f"it holds {len(parts)} values; choose one, or add 'norm: true'")
    return math.hypot(*map(_scalar, parts)) if norm else _scalar(parts[0])


def _scalar(value: Any) -> float:
    if value is None:
        return math.nan
    if isinstance(value, bytes) and len(value) == 1:  # How rclpy gives a `byte`.
        return value[0]
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        known = _fields(value)
        fix = f"one of its fields {listing(known)}" if known else "another in the robot file"
        raise StageGuardError(f"it is neither a number nor a Boolean; choose {fix}")
    return float(value)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _fields(value: Any) -> list[str]:
    if is_dataclass(value):  # From a bag. Only its constants have defaults.
        return [field.name for field in fields(value) if field.default is MISSING]
    return list(getattr(value, "get_fields_and_field_types", dict)())

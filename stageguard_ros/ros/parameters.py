"""Declares and reads ROS parameters from the settings schemas."""

from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from stageguard_ros.core.errors import StageGuardError, brief, listing
from stageguard_ros.core.fields import to_number
from stageguard_ros.core.settings import Schema
from stageguard_ros.ros.spelling import SETTING_NAMES, misspelling

S = TypeVar("S", bound=Schema)


def declare(node: Node, schemas: Sequence[type[Schema]]) -> set[str]:
    """Returns the parameters' names."""
    items = [item for schema in schemas for item in fields(schema)]
    for item in items:
        try:
            node.declare_parameter(item.name, item.default, _descriptor(item))
        except ParameterException as error:
            raise StageGuardError(f"parameter {item.name}: {error}") from error
    return {item.name for item in items}


def warn_of_unknown(node: Node) -> list[str]:
    """Logs the given parameters that nothing reads. Returns the warnings for those misspelt.

    None is an error, as a parameter file may be meant for other nodes too.
    """
    # rclpy has no public list of them.
    given = [name for name in node._parameter_overrides if not node.has_parameter(name)]
    unknown = {n: misspelling(n) for n in given if n not in SETTING_NAMES and "." not in n}
    misspelt = [*filter(None, unknown.values())]
    for warning in misspelt:
        node.get_logger().warning(warning)
    if others := [name for name, warning in unknown.items() if not warning]:
        node.get_logger().warning(f"These parameters are unknown, and ignored: {listing(others)}")
    return misspelt


def read(node: Node, schema: type[S]) -> S:
    return schema(**{i.name: _value(i, node.get_parameter(i.name).value) for i in fields(schema)})


def objection(changes: Sequence[Any], schemas: Sequence[type[Schema]]) -> str:
    """Why the node could not be configured with these values, or nothing."""
    given = {change.name: change.value for change in changes}
    try:
        for schema in schemas:
            schema(**{i.name: _value(i, given[i.name]) for i in fields(schema) if i.name in given})
    except StageGuardError as error:
        return brief(str(error))
    return ""


def _value(item: Field[Any], value: object) -> object:
    return to_number(value, item.name) if type(item.default) is float else value


def _descriptor(item: Field[Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=item.metadata["description"])
    if choices := item.metadata["choices"]:
        descriptor.additional_constraints = f"One of: {listing(choices)}"
    if bounds := item.metadata["bounds"]:
        if type(item.default) is float:
            descriptor.dynamic_typing = True  # So that `rate_hz: 10` is as good as `10.0`.
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=bounds[0], to_value=bounds[1])
            ]
        else:
            descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1])]
    return descriptor

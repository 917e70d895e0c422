"""Declares and reads ROS parameters from the settings schemas."""

from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import to_number
from stageguard_ros.core.settings import Schema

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


def read(node: Node, schema: type[S]) -> S:
    values = {}
    for item in fields(schema):
        value = node.get_parameter(item.name).value
        values[item.name] = to_number(value, item.name) if type(item.default) is float else value
    return schema(**values)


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

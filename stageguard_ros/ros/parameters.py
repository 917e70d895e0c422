"""Declares and reads ROS parameters from the settings schemas."""

from __future__ import annotations

from dataclasses import Field, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import to_number
from stageguard_ros.core.settings import Schema
from stageguard_ros.ros.settings import SCHEMAS

S = TypeVar("S", bound=Schema)

NAMES = frozenset(item.name for schema in SCHEMAS for item in fields(schema))


def declare(node: Node) -> None:
    for item in (item for schema in SCHEMAS for item in fields(schema)):
        try:
            node.declare_parameter(item.name, item.default, _descriptor(item))
        except ParameterException as error:
            raise StageGuardError(f"parameter {item.name}: {error}") from error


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

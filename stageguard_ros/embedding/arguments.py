"""Checks the paths and settings that a caller gives."""

from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.fields import Fields
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import MonitorSettings, Schema
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.runtime.backends.base import BackendSettings

Location = str | PathLike[str]

_ACCEPTED: dict[type, tuple[type, str]] = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "a string"),
}

S = TypeVar("S", bound=Schema)


def location(value: Location | None, what: str) -> str:
    """A path or a name as text, which is empty for None."""
    if not isinstance(value, str | PathLike | None):
        raise StageGuardError(f"{what} is of type {type(value).__name__}; give a string or a path")
    return "" if value is None else fspath(value)


def robot_from(value: Location | None) -> Robot:
    path = location(value, "robot")
    return load_robot(Path(path).expanduser() if path else None)


def settings_from(
    given: Mapping[str, object], defaults: MonitorSettings
) -> tuple[MonitorSettings, BackendSettings]:
    Fields(given, "the call", [item.name for item in (*fields(defaults), *fields(BackendSettings))])
    return _amended(defaults, given), _amended(BackendSettings(), given)


def _amended(defaults: S, given: Mapping[str, object]) -> S:
    values: dict[str, Any] = {}
    for item in fields(defaults):
        default = getattr(defaults, item.name)
        kind, value = type(default), given.get(item.name, default)
        accepted, words = _ACCEPTED[kind]
        if not isinstance(value, accepted):
            raise StageGuardError(f"{item.name} is {value!r}; give {words}")
        values[item.name] = kind(value)
    return replace(defaults, **values)

"""The task file and the robot file."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError, brief, located
from stageguard_ros.core.limits import MAX_YAML_BYTES
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.text import read_text
from stageguard_ros.files.typed_yaml import parse_yaml

T = TypeVar("T")


def _parse(text: str, build: Callable[[object], T]) -> T:
    try:
        return build(parse_yaml(text))
    except StageGuardError as error:
        raise StageGuardError(brief(str(error), 600)) from error


def parse_task(text: str) -> Task:
    return _parse(text, Task.from_dict)


def load_task(path: Path) -> Task:
    with located(path):
        return parse_task(read_text(path, MAX_YAML_BYTES))


def load_robot(path: Path | None) -> Robot:
    if path is None:
        return Robot()
    with located(path):
        return _parse(read_text(path, MAX_YAML_BYTES), Robot.from_dict)

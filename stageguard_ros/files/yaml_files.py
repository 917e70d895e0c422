"""The task file and the robot file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.limits import MAX_YAML_BYTES
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.text import read_text


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as typed, so that a stage named `on` or `010` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise StageGuardError(
                        f"line {key.start_mark.line + 1} repeats the key '{key.value}'; "
                        "remove one, or add the '-' that starts a new entry"
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _parse(text: str) -> object:
    if len(text) > MAX_YAML_BYTES:
        raise StageGuardError(f"is over the limit of {MAX_YAML_BYTES >> 20} MiB; shorten it")
    try:
        return yaml.load(text, _TextLoader)
    except RecursionError as error:
        raise StageGuardError("nests too deeply; flatten it") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1} " if mark else ""
        raise StageGuardError(
            f"{where}is not valid YAML ({getattr(error, 'problem', None) or error}); "
            "indent with spaces, and quote text that contains ': ' or '['"
        ) from error


def parse_task(text: str) -> Task:
    return Task.from_dict(_parse(text))


def load_task(path: Path) -> Task:
    with located(path):
        return parse_task(read_text(path, MAX_YAML_BYTES))


def load_robot(path: Path | None) -> Robot:
    if path is None:
        return Robot()
    with located(path):
        return Robot.from_dict(_parse(read_text(path, MAX_YAML_BYTES)))

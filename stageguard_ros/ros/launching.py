"""What the launch files share: a node whose settings are all launch arguments."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from stageguard_ros.core.settings import Schema
from stageguard_ros.ros.spelling import misspelling

_OF_REPLAY = {"recording", "episodes", "rate"}


def node_with_arguments(executable: str, name: str, schemas: Sequence[type[Schema]]) -> list[Any]:
    """Launch actions. Everything shuts down when the node exits."""
    settings = [item for schema in schemas for item in fields(schema)]
    types = {item.name: type(item.default) for item in settings} | {"use_sim_time": bool}
    descriptions = {
        "namespace": "Namespace of the node and of its relative topics.",
        "use_sim_time": "Take the time from /clock.",
        "params_file": "A ROS parameter file. Launch arguments override it.",
    }
    for item in settings:
        default = f" Empty means {item.default}." if item.default != "" else ""
        descriptions[item.name] = item.metadata["description"] + default

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        for name_given in given.keys() - _OF_REPLAY:
            if warning := misspelling(name_given):
                get_logger(name).warning(warning)
        # Only the arguments that were given, so that the others do not override `params_file`.
        overrides = {
            key: ParameterValue(LaunchConfiguration(key), value_type=kind)
            for key, kind in types.items()
            if given[key]
        }
        files = [given["params_file"]] if given["params_file"] else []
        if files and not Path(files[0]).is_file():  # launch_ros would only warn.
            raise FileNotFoundError(f"params_file {files[0]} does not exist; check the path")
        node = Node(
            package="stageguard_ros",
            executable=executable,
            name=name,
            namespace=given["namespace"],
            parameters=[*files, overrides],
            output="screen",
            on_exit=Shutdown(reason=f"the {executable} has exited"),
        )
        return [node]

    arguments = [
        DeclareLaunchArgument(key, default_value="", description=description)
        for key, description in descriptions.items()
    ]
    return [*arguments, OpaqueFunction(function=start)]

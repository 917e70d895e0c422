"""Start the monitor. Every parameter of the node is a launch argument of the same name."""

from dataclasses import fields
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from stageguard_ros.ros.settings import SCHEMAS

SETTINGS = [item for schema in SCHEMAS for item in fields(schema)]


def start_node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # Only the arguments that were given, so that the others do not override `params_file`.
    types = {item.name: type(item.default) for item in SETTINGS} | {"use_sim_time": bool}
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in types.items()
        if given[name]
    }
    files = [given["params_file"]] if given["params_file"] else []
    if files and not Path(files[0]).is_file():  # launch_ros would only warn.
        raise FileNotFoundError(f"params_file {files[0]} does not exist; check the path")
    return [
        Node(
            package="stageguard_ros",
            executable="monitor",
            name="stageguard",
            namespace=given["namespace"],
            parameters=[*files, overrides],
            output="screen",
            on_exit=Shutdown(reason="the monitor has exited"),
        )
    ]


def generate_launch_description() -> LaunchDescription:
    descriptions = {
        "namespace": "Namespace of the node and of its relative topics.",
        "use_sim_time": "Take the time from /clock.",
        "params_file": "A ROS parameter file. Launch arguments override it.",
    }
    for item in SETTINGS:
        default = f" Empty means {item.default}." if item.default != "" else ""
        descriptions[item.name] = item.metadata["description"] + default
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_node)])

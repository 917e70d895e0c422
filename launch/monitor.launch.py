"""Start the monitor. Every parameter of the node is a launch argument of the same name."""

from launch import LaunchDescription
from stageguard_ros.ros.launching import node_with_arguments
from stageguard_ros.ros.settings import SCHEMAS


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(node_with_arguments("monitor", "stageguard", SCHEMAS))

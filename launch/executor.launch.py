"""Run a task once, with the monitor and the skill executor. It takes the parameters of both."""

from launch.actions import SetLaunchConfiguration

from launch import LaunchDescription
from stageguard_ros.ros.executor.settings import ExecutorSettings
from stageguard_ros.ros.launching import node_with_arguments
from stageguard_ros.ros.settings import SCHEMAS


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            SetLaunchConfiguration("mode", "commanded"),
            *node_with_arguments("monitor", "stageguard", SCHEMAS),
            *node_with_arguments("executor", "stageguard_executor", [ExecutorSettings]),
        ]
    )

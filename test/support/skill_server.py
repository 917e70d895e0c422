"""A skill server that is killed in mid-goal. Run it with a namespace."""

import signal
import sys

import rclpy
from rclpy.action import ActionServer
from rclpy.task import Future

from stageguard_ros.action import RunSkill

ACTION = "doomed_skill"


async def run(handle):
    node.create_timer(1.5, lambda: signal.raise_signal(signal.SIGKILL))
    await Future()


if __name__ == "__main__":
    rclpy.init(args=[])
    node = rclpy.create_node("skills", namespace=sys.argv[1])
    server = ActionServer(node, RunSkill, ACTION, run)
    rclpy.spin(node)

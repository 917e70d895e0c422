"""Runs one skill until the monitor node ends its watch."""

import rclpy
from rclpy.action import ActionClient

from stageguard_ros.action import WatchStage
from stageguard_ros.ros.executor.goals import WatchGoal


def run_stage(node, stage, start_skill, stop_skill):
    """Returns how it ended, such as ("done", "pick") or ("undone", "pick")."""
    client = ActionClient(node, WatchStage, "stageguard/watch_stage")
    client.wait_for_server()
    watch, started = WatchGoal(client, stage, silence_s=3.0), False
    try:
        while not (end := watch.conclusion()):
            if watch.can_see and not started:
                start_skill(stage)
                started = True
            rclpy.spin_once(node, timeout_sec=0.02)
        return end.ending.value, end.stage
    finally:
        stop_skill()
        watch.cancel()
        client.destroy()

"""Run one LIBERO task over ROS 2: simulator, monitor and executor are three processes on /clock.

The simulator never runs ahead of real time. The last line of the output is JSON.
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from benchmarks.simulation import faults, loop
from benchmarks.simulation.plans import PLANS, numbers_from
from benchmarks.simulation.rig import CONTROL_HZ
from benchmarks.simulation.ros_robot import RosRobot
from benchmarks.simulation.scene import Scene
from benchmarks.simulation.world import World
from stageguard_ros.runtime.bundle import Bundle

# Always the same: at each new timeout rclpy starts its round again, and never gets to cancels.
_SPIN_S = 0.002


@contextmanager
def process(module: str, **parameters: object) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", f"stageguard_ros.ros.{module}", "--ros-args"]
    for name, value in {"use_sim_time": True, **parameters}.items():
        command += ["-p", f"{name}:={value}"]
    with subprocess.Popen(command, stdout=sys.stderr) as child:
        try:
            yield child
        finally:
            child.send_signal(signal.SIGINT)


def drive(robot: RosRobot, spinner: Any, executor: subprocess.Popen[bytes]) -> bool:
    """Step until the executor has exited and the scene has settled. True if the run succeeded."""
    world, end_s = robot.world, loop.TIME_LIMIT_S
    due_s = time.monotonic()
    while world.time_s < end_s:
        robot.step()
        due_s += 1 / CONTROL_HZ
        spinner.spin_once(timeout_sec=_SPIN_S)
        while time.monotonic() < due_s:
            spinner.spin_once(timeout_sec=_SPIN_S)
        if executor.poll() is not None:
            end_s = min(end_s, world.time_s + loop.SETTLING_S)
    return executor.poll() == 0 and world.scene.succeeded()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", type=int, choices=PLANS, default=2)
    parser.add_argument("--seeds", type=numbers_from, default="900-904")
    parser.add_argument("--model", default="")
    args = parser.parse_args()
    plan = PLANS[args.task]
    shared = {"model": Bundle.open(args.model).folder, "task": plan.name}
    scene = Scene(plan.number, renders=True)
    rclpy.init(args=[])
    spinner = SingleThreadedExecutor()
    spinner.add_node(node := rclpy.create_node("libero"))
    robot, successes = RosRobot(node), Counter[str]()
    simulated_s = wall_s = 0.0
    with (
        tempfile.TemporaryDirectory() as folder,
        process("node", mode="commanded", threads=1, journal=f"{folder}/journal.json", **shared),
    ):
        for condition, seed in product(("clean", "faulty"), args.seeds):
            injections = faults.tested(plan, seed) if condition == "faulty" else []
            robot.world = World(scene, plan, [loop.TEST_STREAM, seed], injections)
            started_s = time.monotonic()
            with process("executor.node", retries=loop.RETRIES, **shared) as executor:
                succeeded = drive(robot, spinner, executor)
            wall_s += time.monotonic() - started_s
            simulated_s += robot.world.time_s
            successes[condition] += succeeded
            print(condition, seed, "succeeded" if succeeded else "failed", flush=True)
    scene.close()
    rates = {condition: count / len(args.seeds) for condition, count in successes.items()}
    print(json.dumps({**rates, "real_time_factor": round(simulated_s / wall_s, 2)}))


if __name__ == "__main__":
    main()

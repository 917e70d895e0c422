import os
import signal
from importlib.util import find_spec

import pytest

from support import example

# Not imported here, because importing `launch` changes logging for the whole process.
pytestmark = pytest.mark.skipif(not find_spec("launch_ros"), reason="launch_ros is not installed")

LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

arguments = [argument.split(":=") for argument in sys.argv[2:]]
source = PythonLaunchDescriptionSource(sys.argv[1])
service = LaunchService()
include = IncludeLaunchDescription(source, launch_arguments=arguments)
service.include_launch_description(LaunchDescription([include]))
sys.exit(service.run())
"""


def launch(peer, name, **arguments):
    arguments = {"namespace": peer.namespace, "watchdog_s": 30, **arguments}
    given = [f"{key}:={value}" for key, value in arguments.items()]
    return peer.spawn("-c", LAUNCH, example.ROOT / "launch" / name, *given)


def test_the_launch_file_activates_publishes_and_exits_cleanly_on_ctrl_c(peer):
    process = launch(peer, "monitor.launch.py", journal=peer.folder / "journal.json", modle="x")
    peer.until(lambda: peer.progress)
    assert "'modle' is no parameter, and is ignored; did you mean 'mode" in peer.log
    assert peer.lifecycle_state() == "active"
    peer.play(example.BAG)
    peer.until_state("finished")
    example.assert_true_transitions(peer.events, example.LIVE_SLACK_S)

    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 0
    assert "process has finished cleanly" in peer.log
    assert "Traceback" not in peer.log


def test_the_replay_launch_file_plays_a_bag_through_the_node_and_ends(peer):
    process = launch(peer, "replay.launch.py", recording=example.BAG)
    peer.until_state("finished")
    example.assert_true_transitions(peer.events, example.LIVE_SLACK_S)
    assert process.wait(60) == 0
    assert peer.log.count("process has finished cleanly") == 2


def test_the_executor_launch_file_runs_a_task_and_ends(peer):
    from support.robot import RecordedRobot

    task = peer.folder / "task.yaml"
    task.write_text("name: light\nstages: [{name: stove, instruction: turn on the stove}]")
    robot, journal = RecordedRobot(peer), peer.folder / "journal.json"
    process = launch(peer, "executor.launch.py", task=task, journal=journal, silence_s=30)
    peer.until(lambda: process.poll() is not None)
    assert (process.returncode, robot.running, robot.at_s > 3) == (0, [], True)
    assert "in commanded mode" in peer.log
    assert peer.log.count("process has finished cleanly") == 2

"""The executor and the monitor each run in their own process, and the robot in the test's."""

import json
import signal
from itertools import groupby

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

import rclpy
from rclpy.parameter import Parameter

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.ros.executor.node import SkillExecutor
from support import example, skill_server
from support.robot import RecordedRobot


def start_executor(peer, **parameters):
    return peer.start("stageguard_ros.ros.executor.node", **{"silence_s": 30, **parameters})


def test_it_recovers_from_a_drop_and_from_the_monitor_being_killed_in_mid_stage(peer, tmp_path):
    stove, *pot = load_task(example.TASK).to_dict()["stages"]
    nested = {"name": "coffee", "stages": [stove, {"name": "move_pot", "stages": pot}]}
    (tmp_path / "task.yaml").write_text(json.dumps(nested))
    robot = RecordedRobot(peer)
    executor = start_executor(peer, task=tmp_path / "task.yaml", silence_s=3)
    monitor = peer.start_monitor(mode="commanded", explain=False)
    peer.until(lambda: robot.at_s > 6)

    robot.speed = 0
    monitor.kill()
    peer.until(lambda: not robot.running)
    robot.speed, started = 1, len(robot.skills)
    # The new one repeats the advance of the first stage, which must move nothing.
    peer.start_monitor(mode="commanded", explain=False)
    peer.until(lambda: executor.poll() is not None)
    assert executor.returncode == 0, peer.log
    assert [key for key, _ in groupby((s.stage, s.retry, *s.groups) for s in robot.skills)] == [
        ("turn_on_stove", 0),
        ("pick_pot", 0, "move_pot"),
        ("place_pot", 0, "move_pot"),
        ("pick_pot", 1, "move_pot"),
        ("place_pot", 0, "move_pot"),
    ]
    (regress,) = {e.cause for e in peer.transitions if e.kind == "regress"}
    picks = {(s.retry, s.cause) for s in robot.skills if s.stage == "pick_pot"}
    assert picks == {(0, ""), (1, regress)}
    assert f"pick_pot: undone; cause {regress}: The moka pot" in peer.log
    assert robot.skills[started].instruction == "pick up the moka pot"
    assert (robot.running, robot.overlapped) == ([], False)
    assert "the monitor is silent" in peer.log


def test_a_stage_that_is_done_already_is_passed_and_a_refused_optional_one_left_out(peer, tmp_path):
    stove, *pot = load_task(example.TASK).to_dict()["stages"]
    stages = [stove, {"name": "move_pot", "optional": True, "repeat": 2, "stages": pot}]
    (tmp_path / "task.yaml").write_text(json.dumps({"name": "coffee", "stages": stages}))
    robot = RecordedRobot(peer, at_s=6.0)
    robot.speed, robot.refusals = 0, ["no pot"]
    peer.start_monitor(mode="commanded", explain=False)
    executor = start_executor(peer, task=tmp_path / "task.yaml", retries=0)
    peer.until(lambda: executor.poll() is not None)
    assert executor.returncode == 0, peer.log
    assert [(s.stage, s.repetition, *s.groups) for s in robot.skills] == [
        ("pick_pot", 1, "move_pot")
    ]
    assert [each.stage for each in peer.transitions if each.kind == "advance"] == ["turn_on_stove"]


def test_an_aborted_skill_and_stalls_use_up_the_retries(peer):
    robot = RecordedRobot(peer)
    robot.speed, robot.refusals = 0, ["no path"]
    peer.start_monitor(mode="commanded", explain=False, stall_s=1.0)
    executor = start_executor(peer)
    peer.until(lambda: executor.poll() is not None)
    assert (executor.returncode, robot.running) == (1, [])
    assert [retry for retry, _ in groupby(skill.retry for skill in robot.skills)] == [0, 1, 2]
    assert (robot.skills[1].cause, robot.skills[-1].cause) == ("", "no_progress")
    assert "skill_failed no path" in peer.log
    assert (
        "stalled (no motion for 1 s), and its 2 retries are used up; cause no_progress" in peer.log
    )


def test_the_skill_stops_while_the_camera_is_covered_and_on_ctrl_c(peer):
    robot = RecordedRobot(peer)
    robot.speed = 0
    peer.start_monitor(mode="commanded", explain=False, stall_s=600)
    executor = start_executor(peer, retries=0)
    peer.until(lambda: robot.running)
    robot.covered = True
    peer.until(lambda: not robot.running)
    started, attempt = len(robot.skills), peer.progress[-1].attempt
    peer.until(lambda: peer.progress[-1].attempt > attempt + 1)
    assert len(robot.skills) == started
    robot.covered = False
    peer.until(lambda: robot.running)
    executor.send_signal(signal.SIGINT)
    peer.until(lambda: executor.poll() is not None)
    assert (executor.returncode, robot.running) == (130, [])


def test_a_skill_server_that_is_killed_in_mid_goal_is_named_before_any_stall(peer):
    RecordedRobot(peer).speed = 0
    server = peer.spawn(skill_server.__file__, peer.namespace)
    peer.start_monitor(mode="commanded", explain=False, stall_s=600)
    executor = start_executor(peer, skill_action=skill_server.ACTION, stop_s=2)
    peer.until(lambda: executor.poll() is not None)
    assert (server.poll(), executor.returncode) == (-signal.SIGKILL, 1)
    assert f"the server of {skill_server.ACTION} has died or hung" in peer.log
    assert "accept cancels" not in peer.log


def test_a_missing_skill_server_is_named_and_no_skill_runs(peer):
    robot = RecordedRobot(peer)
    executor = start_executor(peer, patience_s=0.1, skill_action="'skills/{stage}'")
    peer.until(lambda: executor.poll() is not None)
    assert (executor.returncode, robot.skills) == (1, [])
    assert "nothing serves skills/turn_on_stove" in peer.log


def test_a_missing_monitor_is_named_and_no_skill_runs(peer):
    """In this process, so that its patience starts once DDS has found the skill server."""
    robot, patience = RecordedRobot(peer), Parameter("patience_s", value=1.0)
    node = rclpy.create_node("executor", namespace=peer.namespace, parameter_overrides=[patience])
    executor = SkillExecutor(node, is_interrupted=lambda: peer.wait(0.01))
    peer.until(executor._skills["run_skill"].server_is_ready)
    with pytest.raises(StageGuardError, match="gave up after 1 s: waiting for the monitor"):
        executor.run()
    node.destroy_node()
    assert robot.skills == []

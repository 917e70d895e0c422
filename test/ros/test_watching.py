"""The action, its wrappers, and the views for people."""

import signal
import time

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from sensor_msgs.msg import Image

from stageguard_ros.action import WatchStage
from stageguard_ros.msg import Checks, Explanation, Progress, Transition
from stageguard_ros.ros.executor.goals import WatchGoal
from stageguard_ros.ros.viewer import View
from stageguard_ros.sensors.intake import decode
from stageguard_ros.srv import CheckStage
from support.examples import run_example
from support.robot import RecordedRobot

UNLIT_S, LIT_S = 1.0, 6.0


@pytest.fixture
def robot(peer):
    robot = RecordedRobot(peer, UNLIT_S)
    peer.start_monitor(mode="commanded", explain=False, stall_s=600, stale_s=30)
    peer.until_state("idle")
    return robot


def test_the_action_ends_in_each_outcome_with_the_matching_status(peer, robot):
    client, feedback = ActionClient(peer.node, WatchStage, "stageguard/watch_stage"), []
    peer.until(client.server_is_ready)

    def wait(future):
        peer.until(future.done)
        return future.result()

    def send(stage):
        feedback.clear()
        return wait(client.send_goal_async(WatchStage.Goal(stage=stage), feedback.append))

    def ending(handle):
        response = wait(handle.get_result_async())
        return response.status, response.result.outcome, response.result.stage

    aborted, stove = GoalStatus.STATUS_ABORTED, "turn_on_stove"
    first = send(stove)
    peer.until(lambda: feedback and feedback[-1].feedback.stage_progress > 0)
    assert ending(send("fly")) == (aborted, "refused", "fly")
    second = send(stove)
    assert ending(first) == (aborted, "preempted", stove)
    second.cancel_goal_async()
    assert ending(second) == (GoalStatus.STATUS_CANCELED, "cancelled", stove)
    peer.until_state("idle")

    assert ending(send("pick_pot")) == (aborted, "undone", stove)
    last, robot.goal_s = send(stove), LIT_S
    assert ending(last) == (GoalStatus.STATUS_SUCCEEDED, "done", stove)
    handle = send("pick_pot")
    peer.until(lambda: feedback)
    assert peer.change_state("deactivate")
    assert ending(handle) == ending(send("pick_pot")) == (aborted, "blind", "pick_pot")


def from_the_docs(name):
    return run_example(name)[name]


def test_the_branching_in_the_docs_knows_the_causes():
    recoveries = map(from_the_docs("recovery"), ("wrong_object", "dropped", "a new one"))
    assert [*recoveries] == ["put_it_back", "plan_another_grasp", "retry"]


def test_the_wiring_in_the_docs_runs_a_stage(peer, robot, monkeypatch):
    spins = iter(range(5000))  # Only so that a broken test ends.
    monkeypatch.setattr(
        rclpy, "spin_once", lambda *_, **__: next(spins) and peer.executor.spin_once(0.02)
    )
    run_stage, calls = from_the_docs("run_stage"), []

    def start(stage):
        calls.append(stage)
        robot.goal_s = LIT_S

    ending = run_stage(peer.node, "turn_on_stove", start, lambda: calls.append("stop"))
    assert (ending, calls) == (("done", "turn_on_stove"), ["turn_on_stove", "stop"])


def test_a_behaviour_tree_runs_its_skill_until_the_monitor_says_so(peer, robot):
    py_trees = pytest.importorskip("py_trees")
    from stageguard_ros.ros.behaviours import UntilStageDone

    status = py_trees.common.Status
    light = py_trees.behaviours.Success("ends by itself")
    pick = py_trees.behaviours.Running("never ends")
    steps = [
        UntilStageDone(*each, silence_s=30)
        for each in (("turn_on_stove", light), ("pick_pot", pick))
    ]
    tree = py_trees.trees.BehaviourTree(py_trees.composites.Sequence("task", True, steps))
    tree.setup(node=peer.node)

    def tick_until(condition):
        peer.until(lambda: tree.tick() or condition())

    tick_until(lambda: light.status is status.SUCCESS)
    assert (steps[0].status, pick.status) == (status.RUNNING, status.INVALID)
    robot.goal_s = LIT_S
    tick_until(lambda: pick.status is status.RUNNING)
    robot.covered = True
    tick_until(lambda: tree.root.status is status.FAILURE)
    assert (steps[1].watch.outcome, pick.status) == ("blind", status.INVALID)
    assert steps[1].watch.cause == ""

    robot.covered, robot.at_s, robot.goal_s = False, UNLIT_S, UNLIT_S
    watch = steps[1].watch
    peer.until(lambda: steps[1].tick_once() or watch.outcome == "undone")
    peer.until(lambda: peer.transitions[-1].kind == "regress")
    assert watch.cause == peer.transitions[-1].cause != ""
    assert "stove" in watch.cause_text


def test_checks_answer_beside_a_running_watch_and_leave_it_alone(peer, robot):
    py_trees = pytest.importorskip("py_trees")
    from stageguard_ros.ros import behaviours

    status, stove = py_trees.common.Status, "turn_on_stove"
    lit, unlit = (behaviours.CheckStage(stove, silence_s=30, expected=e) for e in (True, False))
    skill = py_trees.behaviours.Running("light it")
    subtree = py_trees.trees.BehaviourTree(run_example("unless_done")["unless_done"](stove, skill))
    for each in (lit, unlit, subtree):
        each.setup(node=peer.node)

    def ticked(answer):
        peer.until(
            lambda: lit.tick_once() or unlit.tick_once() or lit.answer is answer is unlit.answer
        )
        return lit.status, unlit.status

    def ask(stage):
        response = peer.call(CheckStage, "check_stage", stage=stage)
        return response.success, response.answer, response.reason or response.message

    client = ActionClient(peer.node, WatchStage, "stageguard/watch_stage")
    peer.until(client.server_is_ready)
    watch = WatchGoal(client, stove, silence_s=30)
    peer.until(lambda: watch.can_see)
    peer.until_state("tracking")
    attempt = peer.progress[-1].attempt
    assert ticked(False) == (status.FAILURE, status.SUCCESS)
    assert ask(stove) == ask("place_pot") == (True, "no", "")
    success, answer, message = ask("fly")
    assert (success, answer, "no stage 'fly'" in message) == (False, "unknown", True)
    assert (watch.conclusion(), peer.events) == (None, [])

    robot.goal_s = LIT_S
    peer.until(lambda: ask("pick_pot") and watch.conclusion())
    peer.until(lambda: peer.transitions and robot.at_s >= LIT_S)
    assert watch.conclusion().ending.value == "done"
    assert [(t.kind, t.attempt) for t in peer.transitions] == [("advance", attempt)]
    assert ticked(True) == (status.SUCCESS, status.FAILURE)
    assert ask(stove) == (True, "yes", "")
    peer.until(lambda: subtree.tick() or subtree.root.status is status.SUCCESS)
    assert skill.status is status.INVALID

    robot.covered = True
    assert ticked(None) == (status.FAILURE, status.FAILURE)
    peer.until(lambda: lit.tick_once() or "blank" in lit.feedback_message)
    assert ask(stove) == (True, "unknown", lit.feedback_message)
    assert peer.change_state("deactivate")
    response = peer.call(CheckStage, "check_stage", stage=stove)
    assert (response.success, response.inactive, response.answer) == (False, True, "unknown")


def test_checks_are_unknown_once_the_data_stops_even_for_a_finished_plan(peer, tmp_path):
    (task := tmp_path / "task.yaml").write_text(
        "name: t\nstages: [{name: light, instruction: turn on the stove}]"
    )
    RecordedRobot(peer, LIT_S)
    peer.start_monitor(task=task, explain=False, watchdog_s=1.0, stale_s=30)
    checks = peer.listen(Checks, "stageguard/checks", 1)
    peer.until_state("finished")
    peer.until(lambda: checks and checks[-1].answers == ["yes"])
    for timer in peer.node.timers:
        timer.cancel()
    peer.until(lambda: checks[-1].answers == ["unknown"] and checks[-1].data_age_s > 2)
    response = peer.call(CheckStage, "check_stage", stage="light")
    assert (response.answer, response.reason) == ("unknown", "there is no fresh decision")


def test_the_condition_trusts_neither_silence_old_data_nor_a_message_that_waited(peer):
    pytest.importorskip("py_trees")
    from stageguard_ros.ros import behaviours

    lit, other = (behaviours.CheckStage(stage, silence_s=0.5) for stage in ("light", "fly"))
    publisher = peer.node.create_publisher(Checks, "stageguard/checks", 1)
    for each in (lit, other):
        each.setup(node=peer.node)

    def say(data_age_s):
        fields = {"stages": ["light"], "answers": ["yes"], "reasons": [""]}
        publisher.publish(Checks(data_age_s=data_age_s, **fields))

    def tick(behaviour):
        behaviour.tick_once()
        return behaviour.status.name, behaviour.answer, behaviour.feedback_message

    silent = ("FAILURE", None, "nothing new on stageguard/checks")
    assert tick(lit) == silent
    peer.until(lambda: say(9.0) or "s old" in tick(lit)[2])
    assert (lit.status.name, lit.answer) == ("FAILURE", None)
    peer.until(lambda: say(0.0) or "no stage 'fly'" in tick(other)[2])
    peer.until(lambda: say(0.0) or tick(lit) == ("SUCCESS", True, ""))
    time.sleep(0.6)  # The last message waits, with the node not spun.
    assert tick(lit) == silent
    peer.wait(0.1)
    assert tick(lit) == silent


def test_people_can_watch_in_a_terminal_and_on_an_image(peer):
    robot = RecordedRobot(peer, LIT_S)
    peer.start_monitor(explain=False, stall_s=600, stale_s=30)
    viewer = peer.spawn("-m", "stageguard_ros", "watch", f"{peer.namespace}/stageguard")
    peer.until(lambda: "libero_stove: tracking, pick_pot (2 of 3)" in peer.log)
    peer.until(lambda: "“turn on the stove” is done" in peer.log)
    viewer.send_signal(signal.SIGINT)

    images = peer.listen(Image, "stageguard/annotated", 1)
    peer.until(lambda: images)
    pixels = decode(images[-1])
    assert (pixels.shape, pixels[:240].std() > 20, pixels[-1, -1].argmax()) == (
        (284, 480, 3),
        True,
        2,
    )
    robot.covered = True
    peer.until(lambda: decode(images[-1])[-1, -1].argmax() == 0)


def test_the_terminal_view_shows_each_event_once_and_no_control_characters():
    view, event = View("/m"), Transition(id="e:1", kind="regress", stage="a\x1b[2J", time_s=4.0)
    event.cause = Transition.DROPPED
    assert view.screen()[0] == "No word from /m"
    view.on_progress(
        Progress(task="t", state="tracking", stage="b", stage_count=2, task_progress=0.5)
    )
    view.on_explanation(Explanation(id="e:1", text="Because."))
    view.on_transition(event)
    view.on_transition(event)
    lines = [line.strip() for line in view.screen()]
    assert lines[1] == f"Task  [{'#' * 15}{'-' * 15}]  50%"
    assert lines[5:] == ["4.0 s  regress  a?[2J  dropped", "Because."]

"""A switch, a wrench and efforts over DDS."""

import json
import math

import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64

from stageguard_ros.ros.conversions import to_header
from stageguard_ros.srv import SetPlan
from support import bags, datasets, example, signals
from support.robot import RecordedRobot

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LIT_S = 5.5
ALL = {"vacuum": True, "push": {"above": 9}, "panda_joint7.effort": {"above": 2}}


@pytest.fixture
def robot_file(tmp_path):
    (path := tmp_path / "robot.yaml").write_text(signals.ROBOT)
    return path


def until_reason(peer, text):
    peer.progress.clear()
    peer.until(lambda: any(text in each.reason for each in peer.progress))


def advances(peer):
    return [event for event in peer.events if event[1] == "advance"]


def test_a_later_plan_hears_a_latched_switch_and_a_best_effort_wrench(peer, robot_file):
    RecordedRobot(peer, LIT_S)
    switch = peer.node.create_publisher(Bool, "vacuum", LATCHED)
    switch.publish(Bool(data=False))
    peer.start_monitor(robot=robot_file)
    peer.until(lambda: advances(peer))  # The first plan does not miss the wrench.
    assert "push" not in str(peer.diagnostics)

    task = signals.stove_task({"turn_on_stove": {"vacuum": True, "push": {"above": 9}}})
    assert peer.call(SetPlan, "set_plan", task_yaml=task).success
    until_reason(peer, f"cannot read push: nobody publishes {peer.namespace}/ft")
    assert peer.progress[-1].state == "unknown"

    sensor = peer.node.create_publisher(WrenchStamped, "ft", qos_profile_sensor_data)
    force = Vector3(y=6.0, z=math.nan)

    def sense():
        header = to_header(peer.node.get_clock().now().nanoseconds)
        sensor.publish(WrenchStamped(header=header, wrench=Wrench(force=force)))

    peer.node.create_timer(0.02, sense)
    until_reason(peer, "it reads nan")
    force.z = -8.0
    until_reason(peer, "vacuum is true")
    assert len(advances(peer)) == 1
    switch.publish(Bool(data=True))
    peer.until(lambda: len(advances(peer)) == 2)

    peer.node.destroy_publisher(switch)
    peer.call(SetPlan, "set_plan", task_yaml=signals.stove_task({"pick_pot": {"vacuum": True}}))
    until_reason(peer, "cannot read vacuum: nobody publishes")


def test_a_played_bag_gives_the_advance_that_its_audit_does(peer, robot_file, tmp_path):
    (task := tmp_path / "task.yaml").write_text(signals.stove_task({"turn_on_stove": ALL}))
    peer.start_monitor(robot=robot_file, task=task)
    bag = bags.write_ros2(tmp_path / "run", signals.lit_stove(7.5, 6.1))
    peer.play(bag, "--robot", robot_file)
    peer.until(lambda: advances(peer))
    ((time_s, _, stage),) = advances(peer)
    assert stage == "turn_on_stove"
    assert 6.2 < time_s < 6.4 + example.LIVE_SLACK_S


def test_a_data_sets_signals_are_played_in_the_fields_that_the_node_reads(peer, tmp_path):
    columns = {
        "on": (None, lambda frame: frame > 0),
        "ft": (None, lambda frame: [3.0, 0.0, -4.0]),
        "observation.effort": (None, lambda frame: [1.0, 2.0]),
    }
    data = signals.add_columns(datasets.write_lerobot_2(tmp_path / "data", [2]), columns)
    (robot := tmp_path / "robot.yaml").write_text(
        "signals:\n  vacuum: {topic: vacuum, column: on}\n"
        "  push: {topic: ft, field: wrench.force, norm: true, column: ft}\n"
        "  down: {topic: ft, field: wrench.force.z, column: 'ft[2]'}\n"
    )
    kinds = {"vacuum": Float64, "ft": WrenchStamped, "joint_states": JointState}
    switch, wrenches, joints = (peer.listen(kind, topic, 10) for topic, kind in kinds.items())
    peer.play(data, "--robot", robot)
    peer.until(lambda: len(switch) == 2 and wrenches and joints)
    assert [each.data for each in switch] == [0, 1]
    assert (wrenches[0].wrench.force, [*joints[0].effort]) == (Vector3(x=3.0, z=-4.0), [1, 2])


def test_the_doctor_reads_each_signal_and_fails_on_those_that_the_task_needs(
    peer, robot_file, tmp_path
):
    RecordedRobot(peer, LIT_S)
    peer.node.create_publisher(Bool, "vacuum", LATCHED).publish(Bool(data=True))
    needs = {"turn_on_stove": {"vacuum": True, "panda_joint7.effort": {"above": 2}}}
    (task := tmp_path / "task.yaml").write_text(signals.stove_task(needs))
    options = "--namespace", peer.namespace, "--robot", robot_file, "--task", task, "--seconds", 2
    process = peer.spawn("-m", "stageguard_ros", "doctor", "--json", *options)
    peer.until(lambda: process.poll() is not None)
    findings = json.loads(peer.log.splitlines()[-1])["findings"]
    found = {each["level"]: each["text"] for each in findings if each["check"] == "signals"}
    assert found["ok"] == "vacuum reads 1"
    assert found["warn"].startswith("cannot read push: nobody publishes")
    assert found["fail"].startswith("cannot read panda_joint7.effort: no efforts come")

"""The node, the player and the test each run in their own process."""

import array
import signal
from pathlib import Path

import psutil
import pytest

pytest.importorskip("stageguard_ros.msg", reason="the messages are not built; use `make test`")

from lifecycle_msgs.msg import Transition as LifecycleTransition
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from stageguard_ros.msg import Explanation, Transition
from stageguard_ros.ros.conversions import to_header
from stageguard_ros.ros.monitor.outputs import TRANSITION_QOS
from stageguard_ros.sensors.intake import decode
from stageguard_ros.srv import ArmStage, SetPlan, StartEpisode
from support import bags, datasets, example, rewrites
from support.encodings import raw


@pytest.fixture
def first_stage(tmp_path):
    """The recording until just after the stove comes on."""
    return bags.write_ros2(tmp_path / "first_stage", bags.example_messages(until_s=6.2))


def kinds(peer):
    return [event[1:] for event in peer.events]


def test_the_recording_gives_its_true_transitions_and_explanations_also_to_a_late_joiner(peer):
    monitor = peer.start_monitor()
    peer.play(example.BAG)
    peer.until_state("finished")
    example.assert_true_transitions(peer.events, example.LIVE_SLACK_S)

    late = peer.listen(Transition, "stageguard/transition", TRANSITION_QOS)
    peer.until(lambda: len(late) == len(peer.transitions))
    assert late == peer.transitions
    stamps = [(p.header.stamp.sec, p.header.stamp.nanosec) for p in peer.progress if p.decided]
    assert stamps == sorted(set(stamps))
    assert not any("libtorch" in area.path for area in psutil.Process(monitor.pid).memory_maps())

    explained = peer.listen(Explanation, "stageguard/explanation", TRANSITION_QOS)
    peer.until(lambda: len(explained) == len(late))
    assert [(e.id, e.header) for e in explained] == [(t.id, t.header) for t in late]
    assert (explained[0].source, explained[0].text[-14:]) == ("student", "So it is done.")
    helpers = psutil.Process(monitor.pid).children()
    (explainer,) = [helper for helper in helpers if "spawn_main" in str(helper.cmdline())]
    assert explainer.nice() == min(19, psutil.Process(monitor.pid).nice() + 10)
    assert not any("libtorch" in area.path for area in explainer.memory_maps())

    monitor.send_signal(signal.SIGINT)
    assert monitor.wait(60) == 0
    assert not explainer.is_running()
    assert "Traceback" not in peer.log


def test_best_effort_raw_images_and_split_joint_states_are_heard(peer):
    peer.start_monitor(camera_topics="left,right", joint_topics="arm,hand")
    kinds_by_topic = {"left": Image, "right": Image, "arm": JointState, "hand": JointState}
    publishers = {
        topic: peer.node.create_publisher(kind, topic, qos_profile_sensor_data)
        for topic, kind in kinds_by_topic.items()
    }
    lit_stove = {topic: message for topic, _, message in bags.example_messages(until_s=6)}

    def publish():
        header = to_header(peer.node.get_clock().now().nanoseconds)
        names, values = lit_stove[example.JOINTS].name, list(lit_stove[example.JOINTS].position)
        publishers["arm"].publish(
            JointState(header=header, name=names[6::-1], position=values[6::-1])
        )
        publishers["hand"].publish(JointState(header=header, name=names[7:], position=values[7:]))
        for topic, source in (("left", example.FRONT), ("right", example.WRIST)):
            sent = raw(decode(lit_stove[source]), "bgr8", padding=8)
            image = Image(header=header, height=sent.height, width=sent.width, step=sent.step)
            image.encoding, image.data = "bgr8", array.array("B", sent.data.tobytes())
            publishers[topic].publish(image)

    peer.node.create_timer(0.1, publish)
    peer.until(lambda: ("advance", "turn_on_stove") in kinds(peer))
    assert [event for event in kinds(peer) if event[0] == "advance"] == [
        ("advance", "turn_on_stove")
    ]


def test_the_type_of_a_camera_topic_is_found_by_itself(peer, tmp_path):
    renamed = {example.FRONT: "/a", example.WRIST: "/b", example.JOINTS: example.JOINTS}
    messages = [(renamed[topic], *rest) for topic, *rest in bags.example_messages(until_s=6.2)]
    peer.start_monitor(camera_topics="wrist=b,front=a")
    peer.play(bags.write_ros1(tmp_path / "old.bag", messages))
    peer.until(lambda: peer.transitions)
    assert kinds(peer) == [("advance", "turn_on_stove")]


def test_silence_is_blind_while_the_heartbeat_goes_on_even_if_the_clock_stops(peer, first_stage):
    peer.start_monitor(watchdog_s=3.0, use_sim_time=True)
    peer.until(lambda: peer.diagnostics and "/clock" in peer.diagnostics[-1].status[0].message)
    peer.play(first_stage, "--clock")
    peer.until(lambda: kinds(peer) == [("advance", "turn_on_stove"), ("blind", "pick_pot")])
    peer.until(lambda: peer.progress[-1].data_age_s > 4)
    assert (peer.progress[-1].state, peer.progress[-1].decided) == ("unknown", False)
    assert "no data on" in peer.progress[-1].reason
    peer.until(lambda: "no data on" in peer.diagnostics[-1].status[0].message)
    assert peer.diagnostics[-1].status[0].level == b"\x02"


def test_commanded_mode_acts_only_on_an_armed_stage(peer, first_stage):
    peer.start_monitor(mode="commanded")
    peer.play(first_stage, "--rate", 2)
    peer.until_state("idle")
    assert "use one of turn_on_stove" in peer.call(ArmStage, "arm_stage", stage="fly").message
    assert peer.transitions == []

    assert peer.call(StartEpisode, "start_episode", episode_id="run 2").episode_id == "run 2"
    armed = peer.call(ArmStage, "arm_stage", stage="turn_on_stove")
    peer.play(first_stage)
    peer.until(lambda: peer.transitions)
    (event,) = peer.transitions
    assert (event.id, event.kind, event.attempt) == ("run 2:1", "advance", armed.attempt)


def test_a_plan_can_be_replaced_a_bad_one_changes_nothing_and_ctrl_c_answers_a_goal(peer):
    monitor = peer.start_monitor(stal_s=9.0, retries=1, wheel_radius=0.1)
    peer.until(lambda: any("did you mean 'stall_s'" in str(each) for each in peer.diagnostics))
    assert "unknown, and ignored: wheel_radius\n" in peer.log
    plan = "name: door\nstages: [{name: open, instruction: open the door}]"
    answer = peer.call(SetPlan, "set_plan", task_yaml=plan)
    assert answer.success
    assert "never learned" in answer.message
    for request in ({"task_yaml": "name: x"}, {"task_name": "x"}, {}):
        assert not peer.call(SetPlan, "set_plan", **request).success
    peer.progress.clear()
    peer.until(lambda: peer.progress and peer.progress[-1].task == "door")
    assert peer.progress[-1].episode_id == answer.episode_id
    assert peer.call(SetPlan, "set_plan", task_name="libero_stove").success

    result = peer.watch("pick_pot").get_result_async()
    monitor.send_signal(signal.SIGINT)
    assert (peer.outcome(result), monitor.wait(60)) == ("blind", 0)


def test_after_a_kill_it_repeats_its_events_and_holds_until_armed(peer, first_stage):
    monitor = peer.start_monitor()
    peer.play(first_stage)
    peer.until(lambda: peer.transitions)
    monitor.kill()
    monitor.wait()

    peer.start_monitor()
    peer.play(first_stage, "--rate", 3)
    peer.until(lambda: len(peer.transitions) == 3)
    first, repeat, blind = peer.transitions
    assert repeat == first
    assert (blind.kind, blind.sequence, blind.episode_id) == ("blind", 2, first.episode_id)
    assert "restarted" in peer.progress[-1].reason

    assert peer.call(ArmStage, "arm_stage", stage="pick_pot").attempt > blind.attempt
    peer.play(first_stage, "--rate", 3)
    peer.until(lambda: len(peer.transitions) > 3)
    assert peer.transitions[3].kind == "sighted"


def test_the_lifecycle_can_be_driven_by_hand_and_cycled(peer):
    def set_rate(value):
        return peer.set_parameter("rate_hz", value)

    peer.start_monitor(wait=False, autostart=False)
    assert peer.lifecycle_state() == "unconfigured"
    (rate,) = peer.call(DescribeParameters, "describe_parameters", names=["rate_hz"]).descriptors
    assert (bool(rate.description), rate.floating_point_range[0].to_value) == (True, 60)
    for ending in (["deactivate", "cleanup"], ["shutdown"]):
        assert [*map(set_rate, (1000.0, 1000, None, "fast", [1.0], 10))] == [False] * 5 + [True]
        assert not peer.change_state(number=LifecycleTransition.TRANSITION_ACTIVATE)
        assert peer.change_state("configure")
        assert not set_rate(4.0)
        assert "inactive" in peer.call(ArmStage, "arm_stage", stage="pick_pot").message
        assert peer.call(SetPlan, "set_plan", task_name="libero_stove").inactive
        assert peer.change_state("activate")
        assert peer.call(StartEpisode, "start_episode").success
        result = peer.watch("pick_pot").get_result_async()
        for transition in ending:
            assert peer.change_state(transition)
        assert peer.outcome(result) == "blind"
    assert peer.lifecycle_state() == "finalized"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": Path("/no/such/bundle")}, "is not a bundle"),
        ({"backend": "tpu"}, "use one of auto, tensorrt, cuda, cpu"),
        ({"rate_hz": 0.0}, "parameter rate_hz"),
        ({"camera_topics": "only_one"}, "write front=/topic,wrist=/topic"),
        ({"joint_topics": "'bad name'"}, "not a valid topic name"),
    ],
)
def test_bad_settings_stop_the_node_with_a_message(peer, parameters, message):
    assert peer.start_monitor(wait=False, **parameters).wait(120) == 1
    assert message in peer.log
    assert "Traceback" not in peer.log


def test_awkward_encodings_and_clocks_work_as_they_do_in_bags(peer, tmp_path):
    messages = rewrites.SAME["yuyv"](bags.example_messages(until_s=6.2))
    messages = rewrites.SAME["gripper apart, on one topic"](messages)
    messages = rewrites.stamps([example.FRONT], rewrites.from_zero)(messages)
    messages = rewrites.stamps([example.WRIST], lambda _: 0)(messages)
    peer.start_monitor(repeat=True)
    looped = messages + rewrites.later(messages, 6.3, with_stamps=False)
    peer.play(bags.write_mcap(tmp_path / "run.mcap", looped))
    peer.until(lambda: kinds(peer).count(("advance", "turn_on_stove")) == 2)
    assert len({event.episode_id for event in peer.transitions}) == 2
    peer.until(lambda: "zero stamps" in peer.diagnostics[-1].status[0].message)


def test_a_data_set_is_played_on_the_default_topics(peer, tmp_path):
    images = peer.listen(Image, "camera/top/image_raw", 100)
    joints = peer.listen(JointState, "joint_states", 100)
    peer.play(datasets.write_lerobot_3(tmp_path / "data", [3, 5]), "--episodes", 1)
    peer.until(lambda: len(images) == len(joints) == 5)
    assert datasets.read_numbers(decode(images[-1])) == (1, 4)
    assert (joints[-1].header, list(joints[-1].position)) == (images[-1].header, [0.4, 1.0])

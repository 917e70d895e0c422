"""What other nodes get wrong. These are faults as `faults.py` has them."""

import itertools
import json
from typing import Any

from builtin_interfaces.msg import Time
from lifecycle_msgs.msg import Transition
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from benchmarks.live.stand import Stand
from stageguard_ros.core.limits import MAX_STAGES
from stageguard_ros.srv import ArmStage, SetPlan, StartEpisode

_STAGE = "name: t\nstages:\n- name: a\n  instruction: "
_ALIASES = ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(9))
_BAD_PLANS = (
    _STAGE + r'"\UFFFFFFFF"',
    _STAGE + r'"half of \ud83d"',
    _STAGE + r'"a\0b"',
    _STAGE + f"x\n  timeout_s: [&a0 x, {_ALIASES}]",
    _STAGE + "x" * 100_000,
    "[" * 100_000,
    "stages: [" + "a, " * 300_000 + "]",
    "x" * 5_000_000,
)
_LONG = "x" * 1_000_000
_BRIEF = 1100


def invalid_transitions(stand: Stand) -> float:
    peer, result = stand.peer, stand.watch()
    numbers = Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_CLEANUP, 0, 99, 255
    for number in numbers:
        assert not peer.change_state(number=number)
    delay_s = stand.shows("change_state failed")
    assert not peer.change_state("configure")
    assert not peer.change_state("fly")
    assert peer.lifecycle_state() == "active"
    stand.complete()
    peer.outcome(result)
    return delay_s


def bad_plans(stand: Stand) -> float:
    peer, episode = stand.peer, stand.peer.progress[-1].episode_id
    for plan in _BAD_PLANS:
        answer = peer.call(SetPlan, "set_plan", task_yaml=plan)
        assert not answer.success
        assert 0 < len(answer.message) < _BRIEF
    assert len(peer.call(SetPlan, "set_plan", task_name=_LONG).message) < _BRIEF
    assert peer.progress[-1].episode_id == episode
    return 0.0


def largest_plan(stand: Stand) -> float:
    """In JSON, with its escapes for emoji, and in words that the student must search for."""
    stages = [
        {"name": f"\N{FIRE} {n}", "instruction": f"put cup {n} beside the red bowl"}
        for n in range(MAX_STAGES)
    ]
    plan = json.dumps({"name": "\N{FIRE}", "stages": stages})
    assert stand.peer.call(SetPlan, "set_plan", task_yaml=plan).success
    delay_s = stand.shows("\N{FIRE} 0")
    assert stand.peer.call(SetPlan, "set_plan", task_name=stand.bundle.task().name).success
    return delay_s


def bad_goals_and_parameters(stand: Stand) -> float:
    peer = stand.peer
    for stage in ("", "fly", _LONG):
        stand.results.append(peer.watch(stage).get_result_async())
        assert peer.outcome(stand.results[-1]) == "refused"
        assert 0 < len(peer.call(ArmStage, "arm_stage", stage=stage).message) < _BRIEF
    assert not peer.call(StartEpisode, "start_episode", episode_id=_LONG).success
    of_no_type = Parameter(name="rate_hz", value=ParameterValue(type=99))
    (result,) = peer.call(SetParameters, "set_parameters", parameters=[of_no_type]).results
    assert not result.successful
    return stand.shows("set_parameters failed")


def absurd_messages(stand: Stand) -> float:
    """Bytes that do not deserialize, names that are not UTF-8, and the ends of time."""
    named = serialize_message(JointState(name=["abc"], position=[0.0]))
    garbled = itertools.cycle([named[:20], named.replace(b"abc", b"\xff\xfe\xfd")])
    stamps = itertools.cycle([Time(sec=2**31 - 1, nanosec=2**32 - 1), Time(sec=-(2**31))])

    def restamp(image: Any) -> Any:
        image.header = Header(stamp=next(stamps))
        return image

    stand.feed.alter_joints, stand.feed.alter_image = lambda _: next(garbled), restamp
    return stand.shows("value='unknown'")

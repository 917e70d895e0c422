import math
from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.angles import on_one_turn
from stageguard_ros.core.perception.inputs import JointSpec, demonstrated_ranges
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.runtime.bundle import Bundle
from support.scripted import SPEC, ScriptedStudent, frame, joints, monitor_of

TIMES = np.arange(80) / 10
SWING = -0.3 + 1.5 * np.sin(TIMES)  # It starts below 0, and crosses it three times.
STROKE = np.minimum(np.arange(80) * 6.25, 75)


def from_zero(angles, turn=math.tau):
    return angles % turn


def centred(angles, turn=math.tau):
    return (angles + turn / 2) % turn - turn / 2


def learned(low, high):
    return [JointSpec("a", low - 2 * (high - low), high + 2 * (high - low), 1.0)]


def seen(robot=None, spec=(), times=TIMES, **columns):
    """What the monitor is given of the first joint, at each reading."""
    robot = Robot.from_dict(robot or {})
    aligner, found = Aligner(["top"], [*columns], robot, 10.0, 1.0, spec), []
    for number, time_s in enumerate(times):
        aligner.add(joints(time_s, **{name: its[number] for name, its in columns.items()}))
        aligner.add(frame(time_s))
        found.append(aligner.poll().joints[next(iter(columns))])
    return np.array(found)


@pytest.mark.parametrize(("wrap", "true"), [(from_zero, SWING), (centred, SWING + 3.6)])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("unit", "turn"), [("rad", math.tau), ("deg", 360)])
def test_a_wrapped_angle_is_read_on_the_turn_that_the_student_learned(wrap, true, sign, unit, turn):
    robot = {"joints": {"a": {"unit": unit, "sign": sign, "offset": 0.5}}}
    clean, reported = sign * true + 0.5, wrap(true * turn / math.tau, turn)
    found = seen(robot, learned(clean.min(), clean.max()), a=reported)
    assert found == pytest.approx(clean, abs=1e-12)


def test_without_a_student_an_angle_goes_on_from_its_first_reading():
    assert seen(a=from_zero(SWING)) == pytest.approx(SWING + math.tau)
    assert seen(a=centred(4 * TIMES)) == pytest.approx(4 * TIMES)


def test_a_student_that_learned_the_other_turn_is_given_that_one():
    assert seen(spec=learned(4.2, 4.6), a=-1.9 + 0 * TIMES) == pytest.approx(math.tau - 1.9)


def test_a_wrap_is_followed_across_a_gap_and_a_reading_that_is_no_number():
    true, times = np.array([0.9, 0.6, math.nan, -0.7, -0.8]), [0, 0.9, 1.1, 2.0, 2.1]
    assert seen(times=times, a=from_zero(true)) == pytest.approx(true, nan_ok=True)


def test_two_turning_wheels_do_not_hide_a_wrapping_wrist():
    others = {f"j{n}": SWING for n in range(6)} | {"w1": 20 + 9 * TIMES, "w2": 20 + 9 * TIMES}
    assert seen(a=centred(SWING + 3), **others) == pytest.approx(SWING + 3)


def test_a_joint_that_spins_for_ever_stays_within_what_the_student_accepts():
    (spec,) = learned(0, 2)
    found = seen(spec=[spec], a=centred(4 * TIMES))
    assert spec.low <= found.min() < found.max() <= spec.high
    assert centred(found) == pytest.approx(centred(4 * TIMES))


@pytest.mark.parametrize(
    ("columns", "more"),
    [
        ({"a": SWING}, {"spec": learned(-1, 1)}),
        ({"a": 3 * TIMES}, {"spec": learned(0, 24)}),
        ({"a": 3 * TIMES % 12.6 + 7}, {}),
        ({"a": -2.9 + TIMES / 9}, {"spec": learned(-1.6, 2.3)}),
        ({"a": np.where(TIMES < 4, 2.0, -2.0)}, {}),
        ({"a": STROKE}, {"robot": {"joints": {"a": {"unit": "mm"}}}}),
        ({"a": STROKE % 12.5}, {"robot": {"joints": {"a": {"unit": "m"}}}}),
        ({"a": STROKE}, {"robot": {"grippers": {"a": {"open": 75, "closed": 0}}}}),
        ({"gripper": STROKE % 12.5}, {}),
        ({"a": 80 - STROKE}, {}),
        ({"a": STROKE * 0.9}, {}),
        ({"a": STROKE, "b": 90 + SWING, "c": -45 + SWING, "d": SWING}, {}),
        ({"a": 4 + 0 * TIMES}, {"spec": learned(10, 20)}),
    ],
    ids=[
        "no wrap",
        "several turns",
        "several turns and a reset",
        "an unusual start",
        "a reset",
        "declared millimetres",
        "a long rail",
        "a declared gripper",
        "a gripper by its name",
        "counts that fall",
        "counts that rise from rest",
        "degrees without a unit",
        "a lift in millimetres, below its range",
    ],
)
def test_what_does_not_wrap_is_passed_on_exactly(columns, more):
    name, values = next(iter(columns.items()))
    robot = Robot.from_dict(more.get("robot", {}))
    assert seen(**more, **columns).tolist() == [robot.convert(name, each) for each in values]


def test_the_demonstrated_ranges_are_recovered_from_the_shipped_student():
    ranges = demonstrated_ranges(Bundle.find("").manifest.inputs.joints)
    assert "panda_finger_joint1" not in ranges
    assert ranges["panda_joint4"] == pytest.approx((-3.07, -0.71), abs=0.01)


def test_the_monitor_shows_its_student_and_conditions_the_same_whether_or_not_a_joint_wraps():
    stage = {"name": "up", "instruction": "up", "conditions": {"a": {"above": 1}}}
    task = Task.from_dict({"name": "t", "stages": [stage]})

    def run(angles):
        student = ScriptedStudent(replace(SPEC, joints=tuple(learned(-1.8, 1.2))))
        student.done = {"up"}
        moments = zip(TIMES, angles, strict=True)
        samples = [each for t, a in moments for each in (joints(t, a=a), frame(t))]
        updates = monitor_of(student, task).run(samples)
        events = [(t.kind.value, t.time_s) for update in updates for t in update.transitions]
        return events, np.array([view.joints for view in student.views]).tolist()

    clean = run(SWING)
    assert [(kind, time_s > 1) for kind, time_s in clean[0]] == [("advance", True)]
    assert run(from_zero(SWING)) == clean


def gathered(*episodes):
    columns = [np.array(each, np.float32).T for each in episodes]
    names = [f"j{n}" for n in range(len(episodes[0]))]
    return columns, on_one_turn(columns, [TIMES] * len(columns), names, Robot())


@pytest.mark.parametrize(("wrap", "centre"), [(from_zero, 0), (centred, math.pi)])
def test_demonstrations_that_start_either_side_of_the_wrap_come_out_as_the_clean_ones(wrap, centre):
    clean = [centre + start + np.sin(TIMES) for start in (-0.2, 0.1, -0.05)]
    _, found = gathered(*([seen(a=wrap(each))] for each in clean))
    assert np.array(found)[..., 0] == pytest.approx(np.array(clean), abs=1e-5)


@pytest.mark.parametrize(
    "episodes",
    [
        [[SWING - 2], [SWING + 2.4]],
        [[TIMES], [TIMES + 6.3], [TIMES + 12.6]],
        [[40 * np.sin(TIMES)], [6.2 + 40 * np.sin(TIMES)]],
        [[SWING, 50 + SWING, 90 + SWING], [SWING + 6.2, 50 + SWING, 90 + SWING]],
    ],
    ids=["far apart", "ever more turns", "millimetres", "degrees"],
)
def test_demonstrations_that_only_start_apart_stay_as_they_are(episodes):
    assert np.array_equal(*gathered(*episodes))

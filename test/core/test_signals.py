import math
from dataclasses import replace

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import SignalSample
from support.scripted import SPEC, ScriptedStudent, frame, joints, ns, stream

ROBOT = Robot.from_dict(
    {
        "joints": {"arm": {"source": "axis_1"}},
        "signals": {"push": None, "slow": {"stale_s": 5}, "vacuum": {"stale_s": "never"}},
    }
)


def plan(**conditions):
    stages = [{"name": n, "instruction": n, "conditions": c} for n, c in conditions.items()]
    return Task.from_dict({"name": "move", "stages": stages})


def reading(time_s, **values):
    return SignalSample(ns(time_s), values)


def observe(aligner, time_s, *samples, efforts=()):
    for sample in (*samples, replace(joints(time_s, axis_1=0), efforts=efforts), frame(time_s)):
        aligner.add(sample)
    return aligner.poll()


@pytest.fixture
def aligner():
    return Aligner(["top"], ["arm"], ROBOT, 5.0, 1.0)


def events(task, samples):
    (student := ScriptedStudent()).done = {"pick", "place"}
    monitor = Monitor(StudentPredictor(student), task, robot=replace(ROBOT, joints={}))
    ordered = (each for _, each in sorted(samples, key=lambda timed: timed[0]))
    return [event for update in monitor.run(ordered) for event in update.transitions]


def arrivals(samples):
    return [(sample.stamp_ns, sample) for sample in samples]


@pytest.mark.parametrize(
    ("written", "true", "false", "words", "version"),
    [
        ("True", 1, 0.02, "s is true", 2),
        ("off", 0, 1, "s is false", 2),
        (False, 0, 1, "s is false", 2),
        ("2", 2, 3, "s is 2", 2),
        ("0", 0, 1, "s is 0", 2),
        ({"above": "5"}, 5.1, 5, "s is above 5", 1),
    ],
)
def test_each_kind_of_condition_holds_and_survives_being_stored(
    written, true, false, words, version
):
    task = plan(pick={"s": written})
    (condition,) = task.leaves[0].conditions
    assert (condition.holds({"s": true}), condition.holds({"s": false})) == (True, False)
    assert (condition.describe(), condition.task_version) == (words, version)
    assert Task.from_dict(task.to_dict()) == task


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"vacum": True}, "the signals push, slow, vacuum; .* declare it under 'signals'"),
        ({"leg.effort": {"above": 1}}, "names 'leg.effort'"),
        ({"vacuum": "closed"}, "no gripper.*true or false"),
        ({"hand": True}, "is a gripper; use open"),
        ({"arm": "2"}, "seldom exactly 2"),
        ({"push": "2.5"}, "or a whole number"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(conditions, message):
    with pytest.raises(StageGuardError, match=message):
        plan(pick=conditions).check_conditions(SPEC, ROBOT)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"topic": "ft", "field": "norm(wrench.force)"}, "add 'norm: true'"),
        ({"topic": "ft", "field": "__class__"}, "write a path"),
        ({"column": "ft", "field": "z"}, "a field but no topic"),
        ({"column": "ft[2"}, "write a name, or an element"),
        ({"stale_s": "0"}, "must be above 0.* or 'never'"),
        ({"norm": "l2"}, "true or false"),
        ({"topics": "ft"}, "did you mean 'topic'"),
    ],
)
def test_a_signal_that_is_declared_wrongly_is_refused(source, message):
    with pytest.raises(StageGuardError, match=message):
        Robot.from_dict({"signals": {"push": source}})


def test_only_a_robot_with_signals_is_stored_in_the_newer_format():
    stored, plain = ROBOT.to_dict(), replace(ROBOT, signals={}).to_dict()
    assert (stored["version"], Robot.from_dict(stored)) == (2, ROBOT)
    assert (plain["version"], stored.keys() - plain.keys()) == (1, {"signals"})
    assert Robot().over(ROBOT).signals == ROBOT.signals


def test_a_frame_gets_the_reading_of_its_own_time_and_never_a_later_one(aligner):
    burst = [reading(tick / 1000, push=tick) for tick in range(1500)]
    assert observe(aligner, 0.2, *burst).signals == {"push": 200}
    assert observe(aligner, 0.4005).signals == {"push": 400}


def test_each_signal_goes_stale_in_its_own_time(aligner):
    assert len(observe(aligner, 0, reading(0, push=1, slow=1, vacuum=1)).signals) == 3
    assert {*observe(aligner, 2).signals} == {"slow", "vacuum"}
    late = observe(aligner, 600)
    assert late.signals == {"vacuum": 1}
    assert "'stale_s: never'" in Condition("push").unknown(late.readings)


def test_a_reading_that_is_no_number_ends_the_one_before_it(aligner):
    seen = observe(aligner, 0.1, reading(0, vacuum=1), reading(0.1, vacuum=math.nan))
    assert "it reads nan" in Condition("vacuum").unknown(seen.readings)


def test_an_effort_needs_no_declaration_and_an_empty_array_says_so(aligner):
    effort = Condition("arm.effort", above=2)
    assert "no efforts come" in effort.unknown(observe(aligner, 0).readings)
    assert effort.holds(observe(aligner, 0.2, efforts=[2.5]).readings)
    assert "no effort for each name" in effort.unknown(observe(aligner, 0.4).readings)


def test_a_switch_outlives_an_episode_and_a_jump_back_but_an_old_force_does_not_return(aligner):
    observe(aligner, 10, reading(10, push=1, vacuum=1))
    aligner.clear()
    assert observe(aligner, 10.2).signals == {"push": 1, "vacuum": 1}
    assert [observe(aligner, time_s).signals for time_s in (0, 10.4)] == [{"vacuum": 1}] * 2


def test_a_stale_signal_is_blind_in_the_stage_that_uses_it_alone():
    task = plan(pick={}, place={"push": {"above": 5}})
    pushes = [reading(tick / 10, push=9 * (tick > 24)) for tick in range(20, 40)]
    found = events(task, arrivals([*pushes, *stream(0, 4)]))
    assert [(e.kind.value, e.stage, round(e.time_s, 1)) for e in found] == [
        ("advance", "pick", 0.2),
        ("blind", "place", pytest.approx(0.3, abs=0.11)),
        ("sighted", "place", 2.0),
        ("advance", "place", 2.8),
    ]
    assert found[1].reason.startswith("cannot read push")


def test_signals_on_other_clocks_and_through_a_silence_leave_other_plans_as_they_were():
    task, sensed = plan(pick={}, place={"hand": "closed"}), arrivals([*stream(0, 2), *stream(5, 7)])
    stray = [
        (ns(tick / 10), reading(tick / 10 + offset_s, push=1))
        for tick in range(70)
        for offset_s in (0, 500, -500)
    ]
    plain, disturbed = (
        [(e.kind.value, e.time_s, e.reason) for e in events(task, each)]
        for each in (sensed, sensed + stray)
    )
    assert [kind for kind, *_ in plain] == ["advance", "blind", "sighted"]
    assert disturbed == plain

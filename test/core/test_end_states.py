from dataclasses import replace

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.core.tracking.end_states import EndStates
from support.plans import TWICE, TWO_THINGS
from support.scripted import PLAN, ScriptedStudent, monitor_of, stream


def answers(task, *decisions, **readings):
    states = EndStates(task, Thresholds())
    for done in decisions:
        states.observe(Prediction({i: Verdict(p, 0) for i, p in enumerate(done)}), readings, ())
    return [*states.answers.values()]


def test_true_takes_two_decisions_false_one_and_a_middling_verdict_is_neither():
    assert answers(PLAN) == [None, None]
    assert answers(PLAN, (0, 1), (1, 0)) == [None, False]
    assert answers(PLAN, (0, 1), (1, 0), (1, 0.5)) == [True, None]


def test_an_object_that_has_been_put_down_is_not_in_the_gripper():
    assert answers(TWO_THINGS, (1, 1, 1, 0)) == [False, True, True, False]
    assert answers(TWICE, (1, 1, 1, 1)) == [True, True]


@pytest.mark.parametrize(("readings", "answer"), [({}, None), ({"f": 1}, False), ({"f": 9}, True)])
def test_a_condition_counts_and_a_stale_one_cannot_be_told(readings, answer):
    task = PLAN.with_leaves([replace(PLAN.leaves[0], conditions=(Condition("f", above=5),))])
    assert answers(task, (1, 0), **readings)[0] is answer


def test_checking_changes_no_update_and_a_blind_monitor_cannot_tell():
    student = ScriptedStudent()
    student.done = {"pick"}
    plain, checked = monitor_of(student), Monitor(StudentPredictor(student), PLAN, checks=True)
    for monitor in (plain, checked):
        monitor.start_episode("one")
    assert [*plain.run(stream(0, 2))] == [*checked.run(stream(0, 2))]
    assert (checked.check("pick"), checked.check("place")) == (True, False)
    checked.lose_sight("dark")
    assert checked.check("pick") is None
    with pytest.raises(StageGuardError, match="turn checks on"):
        plain.check("pick")

"""A student that is sure need not wait a period to confirm a stage."""

from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker
from support.scripted import PLAN, ScriptedStudent, frame, joints, monitor_of, ns, picture

SURE = Thresholds(0.7, 0.2, 0.9)


def advances(*decisions, thresholds=SURE, task=PLAN, **settings):
    """Each decision is (done, progress, the verifier's done, the arm's angle), or None if blind."""
    tracker, said = Tracker(task, MonitorSettings(**settings), thresholds), []
    period_s = 1 / settings.get("rate_hz", 5)
    for number, each in enumerate(decisions):
        done, progress, seen, arm = (*each, 1.0, 0.0)[:4] if each else (0, 0, 0, 0)
        verdicts = {0: Verdict(done, progress), 1: Verdict(0.0, 0.0)}
        prediction = Prediction(verdicts, seen={0: seen}) if each else Prediction(problem="dark")
        tracker.observe(ns(number * period_s), prediction, {"arm": arm})
        said += [number for event in tracker.take_transitions() if event.kind == "advance"]
    return said


NEARLY, DONE = (0.3, 0.9, 0.3), (0.95, 1.0, 0.95)


def test_a_completion_that_was_foreseen_advances_on_its_first_frame():
    assert advances(NEARLY, DONE, DONE) == [1]


@pytest.mark.parametrize(
    "decisions",
    [
        [(0.1, 0.4, 0.1), DONE],
        [NEARLY, (0.8, 1.0, 0.95)],
        [NEARLY, (0.95, 1.0, 0.3)],
        [NEARLY, None, DONE],
        [NEARLY, (0.1, 0.2, 0.1), DONE],
    ],
    ids=["out of the blue", "unsure", "the verifier objects", "after blindness", "turned back"],
)
def test_any_other_needs_a_second_decision(decisions):
    assert advances(*decisions, (0.1, 0.5, 0.1)) == []
    assert advances(*decisions, DONE) == [len(decisions)]


@pytest.mark.parametrize(
    ("options", "number"),
    [({"thresholds": Thresholds()}, 2), ({"confirm_s": 0.5}, 4), ({"rate_hz": 30}, 2)],
    ids=["an older bundle", "a longer confirm_s", "at camera rate"],
)
def test_one_frame_is_never_enough_with(options, number):
    assert advances(NEARLY, *[DONE] * 6, **options) == [number]


def test_a_condition_must_still_hold_twice():
    pick = replace(PLAN.stages[0], conditions=(Condition("arm", above=0.5),))
    task = replace(PLAN, stages=(pick, PLAN.stages[1]))
    assert advances((*DONE, 0), (*DONE, 1), (*DONE, 1), task=task) == [2]


@pytest.mark.parametrize(
    ("decision", "wanted"),
    [
        ((0.1, 0.95, 0.2), [False, True]),
        ((0.1, 0.85, 0.2), [False] * 2),
        ((0, 0.95, 0), [False] * 2),
    ],
    ids=["about to end", "further off", "not glimpsed"],
)
def test_a_stage_that_is_about_to_end_is_looked_at_halfway(decision, wanted):
    tracker, (done, progress, seen) = Tracker(PLAN, MonitorSettings(), SURE), decision
    verdicts = {0: Verdict(done, progress), 1: Verdict(0.0, 0.0)}
    tracker.observe(0, Prediction(verdicts, seen={0: seen}), {})
    assert [tracker.wants_second_look(waited_s) for waited_s in (1 / 30, 0.1)] == wanted


@pytest.mark.parametrize(
    ("done", "seen", "settings", "needed"),
    [(0.02, 0.02, {}, 2), (0.15, 0.02, {}, 3), (0.02, 0.5, {}, 3), (0, 0, {"regress_s": 0.5}, 4)],
    ids=["sure", "unsure", "the verifier doubts it", "a longer regress_s"],
)
def test_a_regress_comes_sooner_when_the_student_is_sure(done, seen, settings, needed):
    tracker, said = Tracker(PLAN, MonitorSettings(**settings), SURE), []
    for number, (verdict, sight) in enumerate([(1.0, 1.0)] * 2 + [(done, seen)] * needed):
        verdicts = {0: Verdict(verdict, 0.5), 1: Verdict(0.0, 0.0)}
        tracker.observe(ns(number / 5), Prediction(verdicts, seen={0: sight}), {})
        said += [(number, event.kind) for event in tracker.take_transitions()]
    assert said == [(1, "advance"), (1 + needed, "regress")]


def watch(thresholds=SURE, done_s=(1.0, 9.0), **settings):
    """The times of the decisions and of the advances, with a camera at 30 Hz."""
    student = ScriptedStudent()
    student.thresholds = thresholds
    monitor, decided, advanced = monitor_of(student, **settings), [], []
    for time_s in np.arange(60) / 30:
        student.done = {"pick"} if done_s[0] <= time_s < done_s[1] else set()
        for update in monitor.run([joints(time_s, arm=time_s, hand=1.0), frame(time_s)]):
            decided.append(round(update.status.time_s, 2))
            advanced += [decided[-1] for event in update.transitions if event.kind == "advance"]
    return decided, advanced, student.views


def test_a_stage_that_seems_done_is_looked_at_again_in_the_next_frame():
    usual, late, _ = watch(Thresholds(), done_s=(0.9, 9.0))
    decided, advanced, _ = watch(done_s=(0.9, 9.0))
    (first_s,) = (time_s for time_s in usual if 0.9 <= time_s < 1.1)
    assert (late, advanced) == ([round(first_s + 0.2, 2)], [round(first_s + 1 / 30, 2)])
    assert decided == sorted(usual + advanced)


def test_one_bad_frame_ends_no_stage():
    usual = watch(Thresholds())[0]
    decided, advanced, _ = watch(done_s=(usual[5] - 0.01, usual[5] + 0.01))
    assert (len(decided), advanced) == (len(usual) + 1, [])


def test_camera_rate_leaves_the_history_at_the_rate_of_training():
    _, _, views = watch(rate_hz=30)
    earlier = {view.frames[1].tobytes() for view in views}
    assert (len(views), len({view.frames[-1].tobytes() for view in views})) == (60, 60)
    assert len(earlier) <= 8


def test_a_slower_camera_that_repeats_its_pictures_is_not_frozen():
    monitor = monitor_of(ScriptedStudent(), rate_hz=30)
    for number in range(30):
        time_s, pixels = number / 30, picture(number // 3)
        samples = [joints(time_s, arm=5 * time_s, hand=1.0), frame(time_s, pixels=pixels)]
        assert [update.decided for update in monitor.run(samples)] == [True]


def test_a_second_look_waits_for_every_camera_and_comes_at_once_and_halfway():
    aligner = Aligner(("top", "side"), (), Robot(), 5.0, 1.0)
    looks = []
    for time_s, camera in [
        (n / 30 + lag, c) for n in range(5) for lag, c in ((0, "top"), (0.01, "side"))
    ]:
        aligner.add(frame(time_s, camera))
        looks += filter(None, [aligner.poll(second_look=True)])
    assert [each.is_second_look for each in looks] == [False, True, True]
    assert looks[2].stamp_ns == ns(0.1)
    assert [f.stamp_ns for f in looks[1].frames] == [ns(1 / 30), ns(1 / 30 + 0.01)]


def test_pictures_that_repeat_exactly_are_encoded_once():
    student, encoded = ScriptedStudent(), []
    encode, student.encode = student.encode, lambda images: encoded.append(images) or encode(images)
    still, monitor = frame(0).load(), monitor_of(student)
    nudged = still.copy()
    nudged[9, 9, 0] ^= 1
    for number, pixels in enumerate([still, still, still, nudged]):
        samples = [joints(number / 5, arm=0.0, hand=1.0), frame(number / 5, pixels=pixels)]
        assert [update.decided for update in monitor.run(samples)] == [True]
    assert len(encoded) == 2

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError, TransientError
from stageguard_ros.core.events import State, Verdict
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.multiple_choice import Trait
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import Frame
from stageguard_ros.core.settings import Thresholds
from support.scripted import (
    PLAN,
    SPEC,
    ScriptedStudent,
    frame,
    joints,
    monitor_of,
    ns,
    picture,
    stream,
)


@pytest.fixture
def scripted():
    return ScriptedStudent()


@pytest.fixture
def monitor(scripted):
    return monitor_of(scripted, PLAN)


def events(monitor, *streams):
    return [event for update in monitor.run(chain(*streams)) for event in update.transitions]


def kinds(found):
    return [event.kind.value for event in found]


def test_a_gap_in_the_stamps_is_blind_then_sighted(monitor):
    found = events(monitor, stream(0, 1), stream(5, 6))
    assert [(e.kind.value, e.time_s) for e in found] == [("blind", 1.8), ("sighted", 5.0)]


def test_a_frozen_camera_is_blind_and_cannot_confirm(monitor, scripted):
    events(monitor, stream(0, 1), stream(1, 1.1, pixels=picture(0)))
    scripted.done = {"pick"}
    found = events(monitor, stream(1.1, 4, pixels=picture(0)))
    assert kinds(found) == ["blind"]
    assert "camera top is frozen" in found[0].reason
    assert kinds(events(monitor, stream(4, 5))) == ["sighted", "advance"]


def test_repeated_pixels_with_still_joints_are_a_pause(monitor, scripted):
    assert kinds(events(monitor, stream(0, 8, pixels=picture(0), speed=0))) == ["stall"]
    assert len(scripted.views) == 40


def test_without_joints_the_view_tells_motion():
    monitor = monitor_of(ScriptedStudent(InputSpec(("top",))), PLAN)
    found = events(monitor, stream(0, 8), stream(8, 16, pixels=picture(0)), stream(16, 17))
    assert [(e.kind.value, round(e.time_s)) for e in found] == [("stall", 13), ("resume", 16)]


def broken():
    raise StageGuardError("rubbish")


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (lambda t: [joints(t, arm=np.nan, hand=1), frame(t)], "joint arm reads nan"),
        (lambda t: [joints(t, arm=180, hand=1), frame(t)], "name, unit and sign"),
        (lambda t: [joints(t, arm=0, hand=255), frame(t)], "open and closed values"),
        (lambda t: [joints(t, arm=0, hand=1), frame(t, pixels=picture(0) * 0)], "blank image"),
        (lambda t: [joints(t, arm=0, hand=1), frame(t, pixels=picture(0)[..., [0] * 3])], "mono"),
        (lambda t: [joints(t, arm=0, hand=1), Frame("top", ns(t), broken)], "camera top: rubbish"),
        (lambda t: [frame(t)], "no joint states"),
    ],
)
def test_unusable_input_holds_unknown_and_names_the_cause(monitor, scripted, samples, cause):
    scripted.done = {"pick", "place"}
    found = events(monitor, *(samples(tick / 10) for tick in range(30)))
    assert kinds(found) == ["blind"]
    assert cause in found[0].reason
    assert monitor.heartbeat().status.state is State.UNKNOWN


@pytest.mark.parametrize(
    ("is_slight", "until_s", "expected"),
    [(True, 1.8, []), (True, 2.4, ["blind", "sighted"]), (False, 1.2, ["blind", "sighted"])],
)
def test_a_slightly_unfamiliar_view_gets_no_verdict_but_is_blind_only_if_it_lasts(
    monitor, scripted, is_slight, until_s, expected
):
    def doubt(images):
        raise (TransientError if is_slight else StageGuardError)("strange")

    found, sound = events(monitor, stream(0, 1)), scripted.encode
    scripted.encode, scripted.done = doubt, {"pick"}
    found += events(monitor, stream(1, until_s))
    scripted.encode, scripted.done = sound, set()
    assert kinds(found + events(monitor, stream(until_s, 3))) == expected


def test_an_update_carries_the_traits_that_the_student_knows(scripted):
    scripted.traits = [
        Trait("contact", "contact", ["no", "yes"], [0.0]),
        Trait("motion", "motion", ["moving", "still"], [0.4, 0.0]),
    ]
    scripted.done = {"contact: yes", "motion: moving"}
    *_, last = monitor_of(scripted, PLAN).run(stream(0, 1))
    assert last.prediction.traits == {"contact": "yes", "motion": "moving"}


def test_a_student_that_returns_nan_is_not_believed(monitor, scripted):
    scripted.judge = lambda view, instructions: [Verdict(np.nan, 0)]
    assert "NaN" in events(monitor, stream(0, 1))[0].reason


def test_an_inference_begun_before_arming_is_thrown_away(scripted):
    monitor = monitor_of(scripted, PLAN, mode="commanded")
    monitor.arm("pick")
    scripted.done = {"pick"}
    assert events(monitor, stream(0, 0.2)) == []
    scripted.during_inference = lambda: monitor.arm("pick")
    assert list(monitor.run(stream(0.2, 0.4))) == []
    scripted.during_inference = lambda: None
    assert [(e.time_s, e.attempt) for e in events(monitor, stream(0.4, 1))] == [(0.6, 2)]


def test_a_looping_bag_starts_a_new_episode_once_the_plan_is_finished(monitor, scripted):
    scripted.done = {"pick", "place"}
    found = events(monitor, stream(0, 3), stream(0, 3))
    assert [(e.time_s, e.stage) for e in found] == [(0.2, "pick"), (0.6, "place")] * 2
    assert found[0].episode_id != found[2].episode_id


def test_a_step_back_in_mid_task_keeps_the_stage(monitor, scripted):
    scripted.done = {"pick"}
    found = events(monitor, stream(10, 12), stream(0, 1))
    assert [(e.kind.value, e.stage) for e in found[1:]] == [
        ("blind", "place"),
        ("sighted", "place"),
    ]
    assert "time jumped back" in found[1].reason


def test_a_camera_far_darker_than_the_demonstrations_is_blind():
    monitor = monitor_of(ScriptedStudent(replace(SPEC, darkest=(120.0,))), PLAN)
    assert events(monitor, stream(0, 1, pixels=picture(0) // 2, speed=0)) == []
    (blind,) = events(monitor, stream(1, 2, pixels=picture(0) // 4, speed=0))
    assert "far darker" in blind.reason


def test_a_camera_without_the_edges_of_the_demonstrations_is_blind():
    monitor = monitor_of(ScriptedStudent(replace(SPEC, plainest=(90.0,))), PLAN)
    side = len(picture(0))
    slope = np.linspace([(20, 40, 60)] * side, [(180, 200, 220)] * side, side, dtype=np.uint8)
    finger = slope.copy()
    finger[: side // 4, : side // 4] = 255
    assert events(monitor, stream(0, 1, pixels=finger, speed=0)) == []
    (blind,) = events(monitor, stream(1, 2, pixels=slope, speed=0))
    assert "only a blur" in blind.reason


@pytest.mark.parametrize(("chosen", "found"), [(0.0, []), (0.8, ["advance", "advance"])])
def test_the_students_own_threshold_holds_unless_the_user_sets_one(scripted, chosen, found):
    scripted.thresholds = Thresholds(done=0.95)
    scripted.judge = lambda view, instructions: [Verdict(0.9, 0)] * len(instructions)
    monitor = monitor_of(scripted, PLAN, done_threshold=chosen)
    assert kinds(events(monitor, stream(0, 2))) == found


def moments(start, hand, arm=0):
    ticks = [start + tick / 10 for tick in range(10)]
    return [each for t in ticks for each in (joints(t, arm=arm, hand=hand), frame(t))]


def conditional(conditions):
    stage = {"name": "place", "instruction": "place", "conditions": conditions}
    return Task.from_dict({"name": "t", "stages": [stage]})


@pytest.mark.parametrize(
    ("conditions", "awaited"),
    [({"hand": "open"}, "hand is open"), ({"arm": {"above": 1, "below": 9}}, "arm is above 1 and")],
)
def test_a_stage_that_looks_done_waits_for_its_joint_conditions(scripted, conditions, awaited):
    monitor, scripted.done = monitor_of(scripted, conditional(conditions)), {"place"}
    assert events(monitor, moments(0, arm=0, hand=0.2), moments(1, arm=10, hand=0.4)) == []
    assert f"waits until {awaited}" in monitor.heartbeat().status.reason
    assert [e.time_s for e in events(monitor, moments(2, arm=2, hand=0.9))] == [2.2]


@pytest.mark.parametrize("empty", [0.02, 0.95])
def test_a_pick_that_looks_done_waits_for_an_opening_that_fits_its_object(empty):
    student = ScriptedStudent(replace(SPEC, grips=(("pick", 0.08, 0.8),)))
    monitor, student.done = monitor_of(student), {"pick"}
    assert events(monitor, moments(0, empty)) == []
    assert "waits until a gripper's opening fits" in monitor.heartbeat().status.reason
    assert [(e.stage, e.time_s) for e in events(monitor, moments(1, 0.6))] == [("pick", 1.2)]
    assert events(monitor, moments(2, empty)) == []  # Letting go at the goal is no regress.


def test_a_condition_that_the_student_cannot_read_is_refused(monitor):
    with pytest.raises(StageGuardError, match="joints are arm, hand"):
        monitor.start_episode(task=conditional({"wrist": {"above": 0}}))
    with pytest.raises(StageGuardError, match="'arm' is no gripper"):
        monitor_of(ScriptedStudent(), conditional({"arm": "open"}))
    assert monitor.heartbeat().status.task == PLAN.name


def with_abstentions(monitor, student, pattern):
    """A decision for each letter, of which `x` is slightly out of distribution."""
    sound, found = student.encode, []

    def doubt(images):
        raise TransientError("strange")

    for tick, letter in enumerate(pattern):
        student.encode = doubt if letter == "x" else sound
        found += events(monitor, stream(tick / 5, tick / 5 + 0.1))
    return [(event.kind.value, event.time_s) for event in found]


def test_an_abstention_between_two_verdicts_of_done_confirms_nothing(monitor, scripted):
    scripted.done = {"pick"}
    assert with_abstentions(monitor, scripted, ".xxxx..") == [("advance", 1.2)]


@pytest.mark.parametrize("cycle", [".xxxxx", ".x", "..xxxx"])
def test_frequent_abstentions_are_one_spell_of_blindness(monitor, scripted, cycle):
    blind, sighted = with_abstentions(monitor, scripted, cycle * (60 // len(cycle)) + "." * 10)
    assert (blind[0], sighted[0]) == ("blind", "sighted")
    assert blind[1] <= 2.2
    assert 12 <= sighted[1] <= 13.6


def test_occasional_abstentions_are_no_blindness(monitor, scripted):
    assert with_abstentions(monitor, scripted, "...x" * 15) == []


@pytest.mark.parametrize("holds_until", [None, "end"])
def test_a_repeated_instruction_must_be_seen_not_done_before_it_is_done_again(
    scripted, holds_until
):
    texts = ("press", "Press.", "press")
    stages = tuple(Stage(f"press_{n}", text, holds_until) for n, text in enumerate(texts))
    monitor, found = monitor_of(scripted, Task("t", "t", stages)), []
    # The lone frame at 4 s is no release.
    for start_s, end_s, is_down in ((0, 4, 1), (4, 4.2, 0), (4.2, 6, 1), (6, 7, 0), (7, 9, 1)):
        scripted.done = set(texts) if is_down else set()
        found += events(monitor, stream(start_s, end_s))
    assert [(e.kind.value, e.stage, e.time_s) for e in found] == [
        ("advance", "press_0", 0.2),
        ("advance", "press_1", 7.2),
    ]
    assert "seen not done, as it repeats 'press_0'" in monitor.heartbeat().status.reason


def beside(other):
    for tick in range(30):
        yield from other(tick / 10)
        yield frame(tick / 10)


@pytest.mark.parametrize("ahead_s", [2, -2, 20])
def test_the_stamps_of_an_unrelated_joint_are_ignored(monitor, scripted, ahead_s):
    scripted.done = {"pick"}
    samples = beside(lambda t: [joints(t + ahead_s, wheel=t), joints(t, arm=t, hand=1)])
    assert [(e.kind.value, e.time_s) for e in events(monitor, samples)] == [("advance", 0.2)]


@pytest.mark.parametrize(
    ("ahead_s", "cause"),
    [(2, "stamps of hand are 2.1 s ahead of those of camera top"), (-2, "hand is stamped -1.9 s")],
)
def test_a_needed_joint_on_another_clock_is_named(monitor, ahead_s, cause):
    samples = beside(lambda t: [joints(t + ahead_s, hand=1), joints(t, arm=t)])
    (blind,) = events(monitor, samples)
    assert cause in blind.reason


@pytest.mark.parametrize(("rate_hz", "warnings"), [(2.5, 0), (10, 0), (1, 1), (30, 0)])
def test_a_rate_that_the_student_was_not_trained_for_is_a_warning(scripted, rate_hz, warnings):
    found = monitor_of(scripted, rate_hz=rate_hz).warnings
    assert ["trained for 2.5 or more" in each for each in found] == [True] * warnings

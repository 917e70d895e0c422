"""Groups in any order, repeats, optional stages, and stages that are done already."""

from dataclasses import replace

import pytest

from stageguard_ros.core.events import Prediction, State, Verdict
from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.plan.label_checks import label_warnings, order_warning
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker
from stageguard_ros.evaluation.metrics import count_events
from stageguard_ros.recordings.labels.spans import Span, to_labels
from support.driver import Driver
from support.plans import TWICE, TWO_THINGS, WITH_LID
from support.scripted import PLAN, ns

IN_ORDER = replace(TWO_THINGS, order="")


def test_either_thing_may_come_first_and_progress_counts_what_is_done():
    run = Driver(TWO_THINGS)
    run.see(0, 0, 0, 0)
    assert run.see(0, 0, 1, 0, times=2) == ["advance pick_pen"]
    status = run.tracker.status()
    assert (status.stage, status.task_progress) == ("place_pen", 0.25)
    assert run.see(0, 0, 0, 1, times=9) == ["advance place_pen"]
    assert run.see(1, 0, 0, 1, times=2) + run.see(0, 1, 0, 1, times=2) == [
        "advance pick_cup",
        "advance place_cup",
    ]
    assert [event.active_stage for event in run.events] == [
        "place_pen",
        "pick_cup",
        "place_cup",
        "",
    ]


def test_a_member_keeps_its_own_order_and_one_gripper_holds_one_thing():
    run = Driver(TWO_THINGS)
    run.see(0, 0, 0, 0)
    assert run.see(0, 1, 0, 0, times=5) == []
    assert run.see(1, 0, 1, 0, times=9) == ["advance pick_cup"]


def test_of_two_picks_that_look_done_the_one_that_the_verifier_prefers_advances():
    run = Driver(TWO_THINGS)
    verdicts = {index: Verdict(done, 0) for index, done in enumerate((1, 0, 1, 0))}
    for tick in range(9):
        run.tracker.observe(ns(tick / 5), Prediction(verdicts, seen={0: 0.6, 2: 0.9}), {})
    assert run.new() == ["advance pick_pen"]


def test_a_member_that_comes_undone_is_done_again_after_the_one_in_hand():
    run = Driver(TWO_THINGS)
    for done in ((1, 0, 0, 0), (0, 1, 0, 0), (0, 1, 1, 0)):
        run.see(*done, times=2)
    assert run.see(0, 0, 1, 0, times=9) == ["regress place_cup", "regress pick_cup"]
    assert run.tracker.status().stage == "place_pen"
    assert run.see(0, 0, 0, 1, times=9) == ["advance place_pen"]
    assert (run.state, run.tracker.status().stage) == (State.TRACKING, "pick_cup")


def test_a_restart_remembers_which_members_are_done():
    run = Driver(TWO_THINGS)
    run.see(0, 0, 1, 0, times=2)
    run.see(0, 0, 0, 1, times=2)
    checkpoint, run.tracker = (
        run.tracker.checkpoint(),
        Tracker(TWO_THINGS, MonitorSettings(), Thresholds()),
    )
    run.tracker.restore(checkpoint)
    run.tracker.arm("place_cup")
    assert run.see(0, 1, 0, 1, times=2)[-1] == "advance place_cup"
    assert run.state is State.FINISHED


def test_an_unreadable_member_does_not_hide_the_others():
    cup = TWO_THINGS.leaves[0]
    run = Driver(TWO_THINGS.with_leaves([replace(cup, unreadable="never learned")]))
    assert run.see(0, 0, 1, 0, times=2) == ["advance pick_pen"]
    assert run.see(0, 0, 0, 1, times=2) == ["advance place_pen", "blind pick_cup"]


def test_each_repetition_must_be_seen_anew_and_keeps_the_stages_name():
    run = Driver(TWICE)
    run.see(1, 0, 1, 0, times=2)
    assert run.see(0, 1, 0, 1, times=20) == ["advance place#1"]
    assert run.see(1, 1, 1, 1, times=9) == ["advance pick#2"]
    run.see(1, 0, 1, 0, times=2)
    assert run.see(0, 1, 0, 1, times=2) == ["advance place#2"]
    assert [(e.stage, e.repetition) for e in run.events][1:3] == [("place", 1), ("pick", 2)]
    assert run.state is State.FINISHED


def test_arming_a_repeated_stage_by_name_takes_the_time_that_is_due():
    run = Driver(TWICE, mode="commanded")

    def armed(name):
        run.tracker.arm(name)
        return run.tracker.status().stage_index

    assert [armed("pick"), armed("place"), armed("pick"), armed("place")] == [0, 1, 0, 1]
    run.see(0, 1, 0, 1, times=2)
    assert [armed("pick"), armed("place"), armed("pick#1")] == [2, 3, 0]


@pytest.mark.parametrize("lid", [0, 1])
def test_an_optional_stage_may_be_done_or_left_out_and_a_last_one_delays_no_finish(lid):
    run = Driver(WITH_LID)
    assert run.see(lid, 0, 0, times=2) == ["advance lid"] * lid
    assert run.see(lid, 1, 0, times=2) == ["advance press"]
    assert (run.state, run.tracker.status().task_progress) == (State.FINISHED, 1)
    assert run.see(1, 1, 0, times=200, moving=False) == []
    assert run.see(1, 1, 1, times=2) == ["advance wipe"]


def test_a_stall_at_an_optional_stage_makes_the_next_one_active():
    run = Driver(WITH_LID, stall_s=1)
    assert run.see(0, 0, 0, times=7, moving=False) == ["stall lid"]
    assert (run.state, run.events[0].active_stage) == (State.TRACKING, "press")
    assert run.see(1, 0, 0, times=2) == ["advance lid"]


def test_the_executor_leaves_out_an_optional_stage_but_not_one_that_it_has_begun():
    def outcome(task, *endings):
        executive = Executive(task, retries=0)
        for ending in endings:
            executive.conclude(Conclusion(Ending(ending), executive.stage.written_name))
        return executive.stage, executive.failure[:11]

    cup, pen = TWO_THINGS.stages
    maybe = Task("t", "t", (replace(cup, optional=True), pen))
    assert outcome(WITH_LID, "stalled", "done", "skill_failed") == (None, "")
    assert outcome(maybe, "stalled") == (pen.stages[0], "")
    assert outcome(maybe, "done", "stalled") == (None, "'place_cup'")


def test_the_executor_goes_back_to_the_repetition_that_came_undone():
    executive = Executive(TWICE, retries=1)
    for _ in range(3):
        executive.conclude(Conclusion(Ending.DONE, executive.stage.written_name))
    executive.conclude(Conclusion(Ending.UNDONE, "pick"))
    assert (executive.stage.name, executive.retry) == ("pick#2", 1)


def test_a_pick_is_passed_when_its_object_is_in_place_as_the_plan_reaches_it():
    run = Driver(IN_ORDER)
    assert run.see(0, 1, 0, 0, times=20) == ["advance pick_cup", "advance place_cup"]
    assert [event.reason for event in run.events] == ["'place_cup' is already done", ""]


@pytest.mark.parametrize(("decisions_before", "is_passed"), [(2, False), (20, True)])
def test_an_object_that_seems_to_arrive_with_the_one_before_it_is_not_taken_to_be_there(
    decisions_before, is_passed
):
    run = Driver(IN_ORDER)
    run.see(1, 0, 0, 0, times=5)
    run.see(1, 0, 0, 1, times=decisions_before)
    passed = ["advance pick_pen", "advance place_pen"] * is_passed
    assert run.see(0, 1, 0, 1, times=20) == ["advance place_cup", *passed]


@pytest.mark.parametrize(
    ("seen", "from_wrist", "advances"),
    [(0.95, False, 2), (0.75, False, 2), (0.65, False, 0), (0.95, True, 0)],
)
def test_a_verifier_that_is_sure_is_enough_for_an_object_that_the_arm_never_touched(
    seen, from_wrist, advances
):
    run = Driver(IN_ORDER)
    verdicts = {index: Verdict(done, 0) for index, done in enumerate((0, 0.5, 0, 0))}
    for tick in range(9):
        run.tracker.observe(
            ns(tick / 5), Prediction(verdicts, seen={1: seen}, wrists_alone=from_wrist), {}
        )
    assert run.new() == ["advance pick_cup", "advance place_cup"][:advances]


def test_a_pick_that_is_under_way_or_came_undone_is_never_passed():
    run = Driver(IN_ORDER)
    assert run.see(0, 0, 0, 0) + run.see(0, 1, 0, 0, times=9) == []
    run.see(1, 0, 0, 0, times=2)
    assert run.see(0, 0, 0, 0, times=3) + run.see(0, 1, 0, 0, times=9) == ["regress pick_cup"]


def test_no_skill_is_needed_until_its_stage_has_been_seen_not_done():
    run, needed = Driver(IN_ORDER, mode="commanded"), {}
    for stage in IN_ORDER.leaves[:3]:
        run.tracker.arm(stage.name)
        needed[stage.name] = [run.tracker.needs_skill]
        for _ in range(6):  # A slow executor leaves the monitor idle meanwhile.
            run.see(0, 1, 0, 0)
            needed[stage.name].append(run.tracker.needs_skill)
    assert [any(its) for its in needed.values()] == [False, False, True]
    assert [event.kind.value for event in run.events] == ["advance"] * 2


def test_an_object_that_someone_puts_in_place_while_the_monitor_is_idle_is_passed():
    run = Driver(IN_ORDER, mode="commanded")
    run.see(0, 0, 0, 0, times=3)
    run.see(0, 1, 0, 0)
    run.tracker.arm("pick_cup")
    assert run.see(0, 1, 0, 0, times=2) == ["advance pick_cup"]


def test_a_stale_signal_blinds_only_the_stage_that_needs_it():
    place = replace(PLAN.leaves[1], conditions=(Condition("push", above=5),))
    run = Driver(PLAN.with_leaves([place]))
    assert run.see(1, 1, times=9) == ["advance pick", "blind place"]
    assert run.state is State.UNKNOWN
    assert "push" in run.tracker.status().reason
    assert run.see(1, 1, times=9, push=1) == ["sighted place"]
    assert run.see(1, 1, times=2, push=9) == ["advance place"]


def test_rows_of_a_repeated_stage_are_numbered_in_time_and_scored_so():
    rows = [
        ("pick", 1),
        ("place", 2, "failed"),
        ("pick", 3),
        ("place", 4),
        ("pick", 5),
        ("place", 6),
    ]
    labels = [Label(name, end - 1, end, *map(Outcome, more)) for name, end, *more in rows]
    truth = Truth(TWICE, labels[::-1])
    assert [each.stage[-1] for each in truth.labels] == [*"111122"]
    run = Driver(TWICE)
    run.see(0, 0, 0, 0, times=4)
    run.see(1, 0, 1, 0, times=2)
    assert count_events(truth, run.events, 0.5)["advance_hits"] == 1


def test_other_tools_labels_may_come_in_any_order_repeat_and_leave_a_stage_out():
    def read(task, *names):
        labels = to_labels([Span((name,), n, n + 1) for n, name in enumerate(names)], task)
        assert not [*label_warnings(task, labels)]
        return [each.stage for each in labels if each.outcome is Outcome.DONE]

    pen_first = ["pick_pen", "place_pen", "pick_cup", "place_cup"]
    assert read(TWO_THINGS, *pen_first) == pen_first
    assert read(TWICE, *["pick", "place"] * 2) == [leaf.name for leaf in TWICE.leaves]
    assert read(WITH_LID, "press the button") == ["press"]


def test_demonstrations_that_all_take_one_order_get_a_warning():
    def shown(task, *order):
        return Truth(task, [Label(task.leaves[i].name, n, n + 1) for n, i in enumerate(order)])

    written, other = shown(TWO_THINGS, 0, 1, 2, 3), shown(TWO_THINGS, 2, 3, 0, 1)
    assert "does 'pick_cup' before 'pick_pen'" in order_warning(TWO_THINGS, [written] * 2)
    assert not order_warning(TWO_THINGS, [written, other])
    assert not order_warning(TWICE, [shown(TWICE, 0, 1, 2, 3)])

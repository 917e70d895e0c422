from dataclasses import replace

import pytest

from stageguard_ros.core.events import State
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.tracking.tracker import RESTARTED
from support.driver import Driver
from support.scripted import PLAN


def plan(**first):
    return replace(PLAN, stages=(replace(PLAN.stages[0], **first), PLAN.stages[1]))


def test_one_confident_decision_does_not_advance():
    run = Driver()
    assert run.see(1, 0) + run.see(0, 0) + run.see(1, 0) == []
    assert run.see(1, 0) == ["advance pick"]


def test_the_last_stage_advances_once_and_the_plan_stays_finished():
    run = Driver()
    assert run.see(1, 1, times=50) == ["advance pick", "advance place"]
    assert run.see(0, 0, times=50) == []
    assert run.state is State.FINISHED
    assert [event.active_stage for event in run.events] == ["place", ""]


def test_a_drop_regresses_and_the_retry_is_a_new_attempt():
    run = Driver()
    run.see(1, 0, times=2)
    assert run.see(0, 0, times=2) == []
    assert run.see(0, 0) == ["regress pick"]
    assert run.see(1, 0, times=2) == ["advance pick"]
    assert [event.attempt for event in run.events] == [1, 2, 3]


def test_letting_go_at_the_right_place_is_no_regress():
    run = Driver()
    run.see(1, 0, times=2)
    assert run.see(0, 0, times=2) + run.see(0, 1, times=5) == ["advance place"]


def test_a_stage_that_must_outlast_the_current_one_blocks_its_advance():
    run = Driver(plan(holds_until="end"))
    run.see(1, 0, times=2)
    assert run.see(0, 1, times=3) == ["regress pick"]


def test_a_stage_that_holds_until_the_end_can_undo_a_finished_plan():
    run = Driver(plan(holds_until="end"))
    run.see(1, 1, times=4)
    assert run.see(0, 1, times=3) == ["regress pick"]
    assert run.state is State.TRACKING


def test_a_released_stage_cannot_regress():
    run = Driver(Task("t", "t", tuple(Stage(name, name) for name in "abc")))
    run.see(1, 1, 0, times=4)
    assert run.see(0, 1, 0, times=10) == []


def test_rest_is_a_stall_and_motion_resumes():
    run = Driver(stall_s=2.0)
    assert run.see(0, 0, times=9, moving=False) == []
    assert run.see(0, 0, times=30, moving=False) == ["stall pick"]
    assert run.state is State.STALLED
    assert run.see(0, 0, times=5) == ["resume pick"]


def test_motion_without_progress_is_a_stall_too_but_later():
    run = Driver(plan(stall_s=1.0))
    assert run.see(0, 0, times=19) == []
    assert run.see(0, 0, times=10) == ["stall pick"]
    assert run.see(0, 0, progress=0.5) == ["resume pick"]


def test_a_timeout_comes_once_and_the_stage_can_still_complete():
    run = Driver(plan(timeout_s=1.0))
    assert run.see(0, 0, times=20) == ["timeout pick"]
    assert run.see(1, 0, times=2) == ["advance pick"]


def test_evidence_from_before_a_loss_of_sight_confirms_nothing():
    run = Driver()
    run.see(1, 0)
    run.tracker.lose_sight("covered")
    run.tracker.lose_sight("still covered")
    assert (run.new(), run.state) == (["blind pick"], State.UNKNOWN)
    assert run.see(1, 0) == ["sighted pick"]
    assert run.see(1, 0) == ["advance pick"]


def test_commanded_mode_idles_until_armed_and_after_each_advance():
    run = Driver(mode="commanded")
    assert (run.see(1, 1, times=5), run.state) == ([], State.IDLE)
    attempt = run.tracker.arm("pick")
    assert (run.see(1, 1, times=5), run.state) == (["advance pick"], State.IDLE)
    assert run.see(0, 0, times=3) == ["regress pick"]
    assert {event.attempt for event in run.events} == {attempt}
    assert run.tracker.arm("pick") > attempt


def test_an_armed_stage_with_no_data_at_all_is_blind():
    run = Driver(mode="commanded")
    run.tracker.lose_sight("no camera")
    assert run.new() == []
    run.tracker.arm("pick")
    run.tracker.lose_sight("no camera")
    assert run.new() == ["blind pick"]


def test_starting_an_episode_rearms_a_finished_plan():
    run = Driver()
    run.see(1, 1, times=4)
    run.tracker.start_episode(PLAN, "second")
    assert run.see(1, 0, times=2) == ["advance pick"]
    assert run.events[-1].id == "second:3"
    assert run.events[-1].time_s == 0.2


def test_after_a_restart_in_mid_task_it_holds_until_armed():
    before, after = Driver(), Driver()
    before.see(1, 0, times=2)
    after.tracker.restore(before.tracker.checkpoint())
    assert after.see(1, 1, times=10) == ["blind place"]
    assert after.tracker.status().reason == RESTARTED
    assert after.tracker.arm("place") > before.tracker.status().attempt
    assert after.see(1, 1, times=2) == ["sighted place", "advance place"]
    assert [event.sequence for event in before.events + after.events] == [1, 2, 3, 4]


def test_with_repeat_only_a_wholly_reset_scene_starts_a_new_episode():
    run = Driver(plan(holds_until="end"), repeat=True)
    run.see(1, 1, times=4)
    assert run.see(1, 0, times=20) + run.see(0, 0, times=5) == []
    assert run.state is State.FINISHED
    assert run.see(0, 0) + run.see(1, 0, times=2) == ["advance pick"]
    assert run.events[-1].episode_id == f"{run.events[0].episode_id}+2"


def test_a_doubt_about_an_earlier_stage_holds_the_advance_back_and_is_named():
    run = Driver(plan(holds_until="end"))
    run.see(1, 0, times=2)
    assert run.see(0, 1, times=2) == []
    assert run.tracker.status().reason == "looks done, but waits until 'pick' looks done too"
    assert run.see(1, 1) == ["advance place"]


def test_a_regress_says_when_its_stage_was_never_seen_done():
    run = Driver(mode="commanded")
    for first_look, reason in ((0, "never seen done"), (1, "")):
        run.tracker.arm("place")
        assert run.see(first_look, 0) + run.see(0, 0, times=3) == ["regress pick"]
        assert run.events[-1].reason == reason


@pytest.mark.parametrize(("clock_s", "time_s"), [(160.0, 60.2), (0.0, 0.4)])
def test_after_a_restart_the_episodes_time_carries_on_whatever_the_clock_did(clock_s, time_s):
    before, after = Driver(), Driver()
    before.time_s, after.time_s = 100.0, clock_s
    before.see(1, 0, times=2)
    after.tracker.restore(before.tracker.checkpoint())
    after.tracker.arm("place")
    after.see(1, 1, times=2)
    assert [after.events[n].time_s for n in (0, -1)] == pytest.approx([0.2, time_s])

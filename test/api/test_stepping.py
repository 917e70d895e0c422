"""The monitor in the caller's own thread."""

import json
import time
from dataclasses import asdict

import numpy as np
import pytest

from stageguard_ros.api import StageGuardError
from support.stepping import LIGHTING, LIT, UNLIT, held, play

STOVE = "turn_on_stove"


def covered(steps):
    return [s._replace(images={**s.images, "front": 0 * s.images["front"]}) for s in steps]


def test_the_monitor_names_what_it_needs_and_what_it_watches(load):
    monitor = load()
    assert (monitor.cameras, monitor.signals) == (("front", "wrist"), ())
    assert monitor.joints[0] == "panda_joint1"
    assert monitor.stages == (STOVE, "pick_pot", "place_pot")
    assert "stove" in monitor.instruction


def test_a_fast_loop_on_epoch_time_gets_an_update_a_step_and_each_transition_once(load, steps):
    monitor, slow = load(), load()
    fast = [s._replace(time_s=s.time_s + tick / 50) for s in steps[LIGHTING] for tick in range(10)]
    updates = [monitor.step(images, joints, 1.8e9 + time_s) for images, joints, time_s in fast]
    (update,) = [update for update in updates if update.transitions]
    (expected,) = [t for step in steps[LIGHTING] for t in slow.step(*step).transitions]
    assert update.transitions[0].time_s == pytest.approx(expected.time_s, abs=0.2)
    assert f"{update.transitions[0].kind} {update.state} {update.stage}" == (
        "advance tracking pick_pot"
    )
    assert (updates[0].instruction, update.instruction) == (
        "turn on the stove",
        "pick up the moka pot",
    )
    assert updates[0].task_progress < 1 / 3 <= update.task_progress
    assert json.loads(json.dumps(asdict(update)))["transitions"][0]["stage"] == STOVE


def test_check_follows_the_scene_and_not_the_plan_and_is_none_without_sight(load, steps):
    monitor = load(mode="commanded")
    assert monitor.check(STOVE) is None
    play(monitor, steps[UNLIT], shift_s=3.4)
    assert monitor.check(STOVE) is False
    update, events = play(monitor, steps[LIGHTING])
    assert (monitor.check(STOVE), monitor.check("place_pot")) == (True, False)
    assert (update.state, update.stage, events) == ("idle", STOVE, [])
    update, _ = play(monitor, covered([steps[LIT]]))
    assert (monitor.check(STOVE), update.state) == (None, "unknown")
    assert "camera front" in update.reason


def test_a_stage_that_is_done_already_is_passed_and_never_needs_its_skill(load, steps):
    monitor = load()
    updates = [monitor.step(*step) for step in held(steps[LIT], 1)]
    assert updates[0].stage == STOVE
    assert {update.stage for update in updates if update.needs_skill} == {"pick_pot"}


def test_a_finished_plan_is_not_finished_for_long_behind_a_covered_lens(load, steps, stove_only):
    monitor = load(task=stove_only())
    update, _ = play(monitor, steps[LIGHTING])
    assert (update.finished, update.stage, update.instruction) == (True, "", "")
    later = held(steps[LIT], 2.2)
    update, _ = play(monitor, covered(later[:-1]))
    assert (update.finished, update.state) == (False, "unknown")
    assert play(monitor, later[-1:])[0].finished


def test_a_clock_that_stands_still_keeps_no_verdict_alive(load, steps, stove_only):
    monitor = load(task=stove_only(), stale_s=0.1)
    assert play(monitor, steps[LIGHTING])[0].finished
    time.sleep(0.35)
    assert monitor.check("light")  # A simulator may pause between steps.
    assert not play(monitor, steps[LIGHTING][-1:])[0].finished
    assert monitor.check("light") is None


def test_without_times_a_check_goes_stale_when_the_steps_stop(load, steps):
    monitor = load(stale_s=0.1)
    assert monitor.step(*steps[0][:2]).stage == STOVE
    time.sleep(0.35)
    assert monitor.check(STOVE) is None


def test_time_that_jumps_back_ends_a_finished_plan_and_interrupts_another(load, steps, stove_only):
    finished, under_way = load(task=stove_only()), load()
    for monitor in (finished, under_way):
        play(monitor, steps[LIGHTING])
    update, _ = play(finished, steps[:1])
    assert (update.finished, update.stage) == (False, "light")
    assert play(under_way, steps[:1])[1] == [("blind", "pick_pot"), ("sighted", "pick_pot")]


def test_reset_forgets_the_episode_and_may_change_the_task(load, steps, stove_only):
    monitor = load(task=stove_only())
    play(monitor, steps[LIGHTING])
    assert (monitor.reset(), monitor.check("light")) == ((), None)
    update, events = play(monitor, steps[UNLIT])
    assert (update.state, update.stage, events) == ("tracking", "light", [])
    with pytest.raises(StageGuardError, match="neither a file nor a known task"):
        monitor.reset("juggle")
    assert monitor.instruction == "cook"
    monitor.reset("libero_stove")
    assert play(monitor, steps[LIGHTING])[1] == [("advance", STOVE)]


def test_a_repeated_stage_has_one_name_and_counted_transitions(load, steps, stove_only):
    monitor = load(task=stove_only("repeat: 2"))
    updates = [monitor.step(*step) for step in steps[LIGHTING]]
    (first,) = [transition for update in updates for transition in update.transitions]
    assert (monitor.stages, first.stage, first.repetition) == (("light",), "light", 1)
    assert (str(first).split()[-1], updates[-1].instruction) == ("light#1", "turn on the stove")


@pytest.mark.parametrize(
    ("name", "condition", "no", "yes"),
    [("vacuum", "true", np.False_, True), ("panda_joint1.effort", "{above: 2}", 1, np.float32(3))],
)
def test_a_condition_reads_a_signal_that_no_file_declares(
    load, steps, stove_only, name, condition, no, yes
):
    monitor = load(task=stove_only(f"conditions: {{{name}: {condition}}}"))
    assert monitor.signals == (name,)
    update, _ = play(monitor, steps[LIGHTING], signals={name: None, "other": "text"})
    assert (update.finished, monitor.check("light"), name in update.reason) == (False, None, True)
    later = held(steps[LIT], 2.4)
    update, _ = play(monitor, later[:2], signals={name: no})
    assert (update.finished, monitor.check("light")) == (False, False)
    update, _ = play(monitor, later[2:5], signals={name: yes})
    assert (update.finished, monitor.check("light")) == (True, True)
    play(monitor, later[5:])
    assert monitor.check("light") is None


def test_a_robot_files_names_and_units_are_those_of_the_steps(load, steps, tmp_path):
    (tmp_path / "robot.yaml").write_text("joints: {panda_joint4: {source: elbow, unit: deg}}")
    monitor = load(robot=tmp_path / "robot.yaml")
    assert monitor.joints[3] == "elbow"
    own = [
        s._replace(joints={**s.joints, "elbow": np.degrees(s.joints["panda_joint4"])})
        for s in steps[LIGHTING]
    ]
    assert play(monitor, own)[1] == [("advance", STOVE)]

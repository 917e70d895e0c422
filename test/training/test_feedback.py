from dataclasses import astuple, replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Mark, TrueRun, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.evaluation.metrics import count_marks, mark_figures
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.export.ood import fit_ood_detector
from stageguard_ros.training.feedback import align, with_times, without_lapses
from stageguard_ros.training.model.pooler import scene_statistics
from support.plans import TWO_THINGS
from support.scripted import PLAN, SPEC

TIMES = np.arange(150) / 5
RUN = Demonstration(Truth(PLAN, ()), TIMES, *[None] * 11)
PICKED = Mark(Kind.ADVANCE, "pick", 5.2, is_right=True)


def within(spans):
    return sum(((start <= TIMES) & (end > TIMES) for start, end in spans), np.zeros(len(TIMES))) > 0


def believed(picks, places):
    """From the spans of time in which the student believes each done."""
    return np.where(np.stack([within(picks), within(places)], axis=1), 0.98, 0.02)


def aligned(picks, places, outcome=None, marks=()):
    run = align(Source(None, RUN.truth, outcome, marks), RUN, believed(picks, places))
    return [(round(e.time_s), e.kind.value, e.stage) for e in run.truth.course], run.unsure


def lapses(picks, places, grasps, marks=(), grip=(0.08, 0.75)):
    """For each stage, the first and last moments that the gripper keeps from being taught."""
    stages = Stage("pick", "pick up the cup"), Stage("place", "put the cup on the plate")
    truth = Truth(Task("move", "move the cup", stages), ())
    joints = np.stack([TIMES, np.where(within(grasps), 0.5, 1.0)], axis=1)
    source = Source(None, truth, None, marks)
    run = align(source, replace(RUN, truth=truth, joints=joints), believed(picks, places))
    spec = replace(SPEC, grips=(("pick up the cup", *grip),))
    added = without_lapses(run, source, spec).unsure & ~run.unsure
    return [TIMES[its][[0, -1]].round().tolist() if its.any() else None for its in added.T]


def test_a_belief_that_nobody_disputes_is_kept_on_time():
    events, unsure = aligned([(5, 30)], [(20, 30)], TrueRun(True), (PICKED,))
    assert events == [(5, "advance", "pick"), (20, "advance", "place")]
    assert not unsure.any()


def test_an_advance_marked_wrong_is_not_learned():
    beliefs = [(5, 7), (15, 30)], [(20, 30)]
    assert aligned(*beliefs)[0][0] == (5, "advance", "pick")
    events, _ = aligned(*beliefs, marks=(replace(PICKED, is_right=False),))
    assert events == [(15, "advance", "pick"), (20, "advance", "place")]


def test_a_failed_run_does_not_finish_and_a_success_does():
    assert aligned([(5, 30)], [(20, 30)], TrueRun(False))[0] == [(5, "advance", "pick")]
    assert aligned([(5, 30)], [], TrueRun(True))[0][-1] == (30, "advance", "place")


def test_a_stage_that_was_never_done_is_taught_so_and_later_ones_are_left_open():
    events, unsure = aligned([(5, 30)], [(20, 30)], TrueRun(False, "pick"))
    assert events == []
    assert not unsure[:, 0].any()
    np.testing.assert_array_equal(unsure[:, 1], TIMES >= 20)


def test_the_time_before_a_regress_is_not_taught_as_done():
    events, unsure = aligned([(5, 10), (15, 30)], [(20, 30)])
    assert events[1] == (10, "regress", "pick")
    assert TIMES[unsure[:, 0]][[0, -1]] == pytest.approx([5.6, 9.8], abs=0.21)


@pytest.mark.parametrize(
    ("picks", "places", "grasps", "untaught"),
    [
        ([(5, 30)], [(20, 30)], [(4.6, 19.6)], [None, None]),
        ([(12, 30)], [(20, 30)], [(4.6, 19.6)], [[5, 12], None]),
        ([(5, 9), (14, 30)], [(20, 30)], [(4.6, 19.6)], [[9, 14], None]),
        ([(5, 30)], [(26, 30)], [(4.6, 19.6)], [None, [20, 26]]),
        ([(12, 30)], [(20, 30)], [(2, 8), (11.6, 19.6)], [None, None]),
        ([(5, 9), (14, 30)], [(20, 30)], [(4.6, 9), (13.6, 19.6)], [None, None]),
    ],
    ids=["on time", "late pick", "lapse in the hand", "late place", "wrong object", "drop"],
)
def test_only_what_the_gripper_shows_to_be_late_is_not_taught(picks, places, grasps, untaught):
    assert lapses(picks, places, grasps) == untaught


def test_a_reviewer_overrules_the_gripper():
    wrong = Mark(Kind.ADVANCE, "pick", 7, is_right=False)
    assert lapses([(12, 30)], [(20, 30)], [(4.6, 19.6)], (wrong,)) == [None, None]


@pytest.mark.parametrize("grip", [(-2, 0.75), (0.08, 2)], ids=["thin", "wide"])
def test_a_grip_that_reads_like_an_empty_hand_shows_nothing(grip):
    assert lapses([(12, 30)], [(26, 30)], [(4.6, 19.6)], grip=grip) == [None, None]


def test_a_success_in_another_order_is_labelled_in_that_order():
    run = replace(RUN, truth=Truth(TWO_THINGS, ()))
    done = np.where(TIMES[:, None] >= [15, 20, 5, 10], 0.98, 0.02)
    truth = align(Source(None, run.truth, TrueRun(True)), run, done).truth
    assert [(round(each.start_s), each.stage, each.outcome.value) for each in truth.labels] == [
        (0, "pick_pen", "done"),
        (5, "place_pen", "done"),
        (10, "pick_cup", "done"),
        (15, "place_cup", "done"),
    ]


def test_a_mark_without_a_time_must_fit_one_event():
    events = [Event(3, Kind.ADVANCE, "pick"), Event(5, Kind.REGRESS, "pick")]
    untimed = replace(PICKED, time_s=None)
    assert with_times([untimed], lambda: events) == (replace(PICKED, time_s=3),)
    with pytest.raises(StageGuardError, match=r"at 3.0, 3.0 s; give its `time`"):
        with_times([untimed], lambda: events * 2)


def test_a_right_event_may_come_sooner_and_a_wrong_one_counts_only_where_it_was():
    marks = [Mark(Kind.REGRESS, "pick", 9, True), replace(PICKED, is_right=False)]
    events = [Event(2, Kind.ADVANCE, "pick"), Event(6, Kind.REGRESS, "pick")]
    assert mark_figures(count_marks(marks, events, 1.0)) == {
        "marked_right": (1, 1),
        "marked_wrong": (0, 1),
    }


def scenes_about(axis, rng):
    scenes = rng.normal(size=(4, 200, 1, 1, 32)) + 20 * np.tile(np.eye(16)[axis], 2)
    return [SimpleNamespace(scenes=each, unsure=None, fixed_cameras=[True]) for each in scenes]


@pytest.mark.parametrize("statistics", [1, 2])
def test_an_improved_detector_knows_both_scenes_and_no_third(statistics):
    runs = partial(scenes_about, rng=np.random.default_rng(0))
    old = OodDetector(*(each[:, :statistics] for each in astuple(fit_ood_detector(runs(0)))))
    new = fit_ood_detector(runs(1), old)
    familiar = [
        [(d.distances(runs(axis)[0].scenes) < 1).mean() for axis in range(3)] for d in (old, new)
    ]
    assert np.ravel(familiar) == pytest.approx([1, 0, 0, 1, 1, 0], abs=0.02)


def test_wrist_cameras_alone_get_a_nearer_limit_than_a_fixed_one():
    scenes = np.random.default_rng(0).normal(size=(4, 200, 1, 1, 32)).astype(np.float32)
    wrist, fixed = (
        fit_ood_detector(
            [SimpleNamespace(scenes=s, unsure=None, fixed_cameras=[f]) for s in scenes]
        )
        for f in (False, True)
    )
    assert (wrist.distances(scenes) > 1.05 * fixed.distances(scenes)).all()


def test_a_view_with_the_usual_mean_but_no_variety_is_strange():
    torch.manual_seed(0)
    patches = torch.randn(4, 200, 1, 1, 64, 16)
    detector = fit_ood_detector(
        [
            SimpleNamespace(scenes=each.numpy(), unsure=None, fixed_cameras=[True])
            for each in scene_statistics(patches)
        ]
    )
    usual = torch.randn(50, 1, 64, 16)
    plain = 0.1 * usual + 0.9 * usual.mean(dim=-2, keepdim=True)
    assert np.median(detector.distances(scene_statistics(usual).numpy())) < 1
    assert detector.distances(scene_statistics(plain).numpy()).min() > 1.5

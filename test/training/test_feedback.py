from dataclasses import astuple, replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Mark, TrueRun, Truth
from stageguard_ros.evaluation.metrics import count_marks, mark_figures
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.export.ood import fit_ood_detector
from stageguard_ros.training.feedback import align, with_times
from stageguard_ros.training.model.pooler import scene_statistics
from support.plans import TWO_THINGS
from support.scripted import PLAN

TIMES = np.arange(150) / 5
RUN = Demonstration(Truth(PLAN, ()), TIMES, *[None] * 11)
PICKED = Mark(Kind.ADVANCE, "pick", 5.2, is_right=True)


def aligned(picks, places, outcome=None, marks=()):
    """`picks` and `places` are the spans of time in which the student believes each done."""
    done = np.full((len(TIMES), 2), 0.02)
    for stage, spans in enumerate((picks, places)):
        for start_s, end_s in spans:
            done[(start_s <= TIMES) & (end_s > TIMES), stage] = 0.98
    run = align(Source(None, RUN.truth, outcome, marks), RUN, done)
    return [(round(e.time_s), e.kind.value, e.stage) for e in run.truth.course], run.unsure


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

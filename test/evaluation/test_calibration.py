import numpy as np
import pytest

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.calibration import calibrate, calibrated
from stageguard_ros.evaluation.replay import Moment, Trace
from stageguard_ros.evaluation.scorecard import score
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from support.scripted import PLAN, ns

TRUTH = Truth(PLAN, [Label("pick", 0, 6), Label("place", 6, 12)])
VIEW = WindowView((), np.zeros(0), moving=True)


def trace(before, after):
    """A student that believes `before(seconds left)` until a stage is done, and then `after`."""

    def verdicts(time_s):
        return [Verdict(after if time_s >= end else before(end - time_s), 0) for end in (6, 12)]

    return Trace(TRUTH, [Moment(ns(t / 5), {}, VIEW, verdicts(t / 5)) for t in range(75)])


def test_a_timid_student_is_sharpened_and_decides_as_before():
    timid = trace(lambda _: 0.15, 0.85)
    calibration = calibrate([timid], 1.0)
    after = calibrated(timid, calibration)
    was, now = score([timid], Thresholds(), 1.0), score([after], calibration.thresholds, 1.0)
    assert now.calibration_error < was.calibration_error / 3
    assert (now.advances.f1, was.advances.f1) == (1, 1)
    assert calibration.thresholds.done == pytest.approx(calibration.apply(0.7), abs=1e-3)


def test_a_hasty_student_gets_a_threshold_that_stops_its_false_advances():
    hasty = trace(lambda left_s: 0.85 if left_s < 3 else 0.02, 0.98)
    calibration = calibrate([hasty], 1.0)
    assert calibration.sharpness < 1
    assert score([hasty], Thresholds(), 1.0).advances.hits == 0
    assert score([calibrated(hasty, calibration)], calibration.thresholds, 1.0).advances.f1 == 1


@pytest.mark.parametrize(("doubt", "is_undone"), [(0.95, True), (0.35, False)])
def test_a_mere_doubt_is_a_regress_unless_the_held_out_episodes_show_it_false(doubt, is_undone):
    wavering = trace(lambda _: 0.02, 0.98).rejudged(
        lambda moments: [
            [Verdict(doubt, 0), m.verdicts[1]] if 8 < m.time_s < 10 else m.verdicts for m in moments
        ]
    )
    calibration = calibrate([wavering], 1.0)
    assert (calibration.apply(0.35) <= calibration.thresholds.undone) == is_undone


def test_held_out_episodes_are_spread_and_never_take_a_stages_only_completion():
    def split(truths):
        sources = tuple(Source(number, truth) for number, truth in enumerate(truths))
        parts = LabelledData(sources, Rig((), (), Robot(), Robot())).split(0.2)
        return [[source.entry for source in part.sources] for part in parts]

    assert split([TRUTH] * 10) == [[0, 1, 3, 4, 5, 6, 8, 9], [2, 7]]
    assert split([TRUTH]) == [[0], []]
    unfinished = Truth(PLAN, TRUTH.labels[:1])
    assert split([unfinished, TRUTH, unfinished]) == [[0, 1, 2], []]

import numpy as np
import pytest

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.plan.labels import Label, TrueRun, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.calibration import calibrate
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import Baseline, CalibratedBaseline
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.recordings.labelled import LabelledData, Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime.manifest import Calibration
from support.scripted import PLAN, ns

TRUTH = Truth(PLAN, [Label("pick", 0, 6), Label("place", 6, 12)])


def trace(belief):
    """`belief` is given the time, and the time at which the stage is done."""
    steps = [
        (
            Observation(ns(t / 5)),
            Prediction({n: Verdict(belief(t / 5, end_s), 0) for n, end_s in enumerate((6, 12))}),
        )
        for t in range(75)
    ]
    return Trace(PLAN, RECORDED, steps)


def figures(trace, calibration):
    score = Score(1.0)
    score.add(
        "", TRUTH, TrueRun(True), trace.calibrated(calibration).replay(calibration.thresholds)
    )
    return score.to_dict()


def test_a_timid_student_is_sharpened_and_decides_as_before():
    timid = trace(lambda time_s, end_s: 0.85 if time_s >= end_s else 0.15)
    calibration = calibrate([(TRUTH, timid)], 1.0)
    was, now = figures(timid, Calibration()), figures(timid, calibration)
    assert now["calibration_error"] < was["calibration_error"] / 3
    assert (now["transition_f1"], was["transition_f1"]) == (1, 1)
    assert calibration.thresholds.done == pytest.approx(calibration.apply(0.7), abs=1e-3)


def hasty(time_s, end_s):
    return 0.98 if time_s >= end_s else 0.85 if end_s - time_s < 3 else 0.02


def test_a_hasty_student_gets_a_threshold_that_stops_its_false_advances():
    calibration = calibrate([(TRUTH, trace(hasty))], 1.0)
    assert calibration.sharpness < 1
    assert figures(trace(hasty), Calibration())["transition_f1"] == 0
    assert figures(trace(hasty), calibration)["transition_f1"] == 1


def test_a_baseline_gets_the_calibration_that_a_student_would():
    class Hasty(Baseline):
        def predict(self, task, observations):
            done = np.array([[hasty(each.time_s, end) for end in (6, 12)] for each in observations])
            return done, np.zeros_like(done)

    stream = trace(hasty).observations
    baseline = CalibratedBaseline.on(Hasty(), [(TRUTH, stream)], RECORDED, 1.0)
    assert baseline.calibration == calibrate([(TRUTH, trace(hasty))], 1.0)
    assert [event.time_s for event in baseline.run(PLAN, stream, RECORDED).events] == [6.2, 12.2]


@pytest.mark.parametrize(("doubt", "is_undone"), [(0.95, True), (0.35, False)])
def test_a_mere_doubt_is_a_regress_unless_the_held_out_episodes_show_it_false(doubt, is_undone):
    def wavering(time_s, end_s):
        return doubt if end_s == 6 and 8 < time_s < 10 else 0.98 if time_s >= end_s else 0.02

    calibration = calibrate([(TRUTH, trace(wavering))], 1.0)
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

"""Each probe must pass a monitor that watches the scene, and catch one that takes its shortcut."""

from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import Label, Outcome, TrueRun, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.evaluation.baselines.imageless import ElapsedTime, JointsOnly
from stageguard_ros.evaluation.clips import Clip, pixels, with_images
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import CalibratedBaseline
from stageguard_ros.evaluation.probes.suite import LEVELS, PROBES, Findings, Trial, other_task
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.sensors import augmentation
from support.scripted import PLAN, ns

SPEC = InputSpec(("top",), (JointSpec("arm", -100, 100, 1.0),))
TIMES = np.arange(101) / 10
ENDS = np.array([4, 8])


def clip(labels, achieved_s):
    """The ratio of two reds tells how far the task has got. A cover hides the blue pattern."""
    images = np.zeros((len(TIMES), 1, 32, 32, 3), np.uint8)
    images[..., 0], images[..., :16, 2] = 250, 250
    images[..., 16:, 0] = (20 * achieved_s).round()[:, None, None, None]
    observations = [
        with_images(Observation(ns(time_s), joints={"arm": time_s**2 / 10}), [("top", views[0])])
        for time_s, views in zip(TIMES, images, strict=True)
    ]
    return Clip(Truth(PLAN, labels), observations)


CLEAN = clip([Label("pick", 0, 4), Label("place", 4, 8)], TIMES)
MISSED = clip(
    [Label("pick", 0, 4, Outcome.FAILED), Label("pick", 4, 6), Label("place", 6, 8)],
    np.interp(TIMES, [0, 4, 6, 8, 10], [0, 2, 4, 8, 10]),
)


class Watcher:
    def __init__(self, reads=True, abstains=True, minds_light=False):
        self.reads, self.abstains, self.minds_light = reads, abstains, minds_light

    def run(self, task, observations, settings):
        images = np.array([pixels(each) for each in observations], float)
        reference, reading = images[:, 0, 0, [0, -1], 0].T
        achieved = reading / 20 * (1 if self.minds_light else 250 / reference) + 0.3
        known = [not self.reads or stage.instruction == stage.name for stage in task.leaves]
        progress = ((achieved[:, None] - ENDS + 4) / 4).clip(0, 1) * known
        hidden = self.abstains & (images[..., 2].std(axis=(1, 2, 3)) < 40)
        predictions = [
            Prediction(problem="hidden")
            if is_hidden
            else Prediction({n: Verdict(np.floor(each), each) for n, each in enumerate(row)})
            for row, is_hidden in zip(progress, hidden, strict=True)
        ]
        return Trace(task, settings, [*zip(observations, predictions, strict=True)]).replay(
            Thresholds()
        )


def assess(model, episode=CLEAN):
    score, findings = Score(0.5), Findings()
    plain = model.run(PLAN, episode.play(episode.path()), episode.settings)
    score.add("e", episode.truth, TrueRun(True), plain)
    findings.add(
        "e", Trial(model, episode, plain, other_task(PLAN, [PLAN], 0), CLEAN, 0.5, 0), PROBES
    )
    return {**score.to_dict(), "probes": findings.to_dict()}


def failures(result):
    assert list(result["probes"]) == [probe.key for probe in PROBES]
    return {key for key, each in result["probes"].items() if each["failed_in"]}


@pytest.mark.parametrize(
    "episode",
    [CLEAN, MISSED, replace(MISSED, settings=MonitorSettings(rate_hz=10))],
    ids=["clean", "missed", "at 10 Hz"],
)
def test_a_faithful_monitor_passes_every_probe(episode):
    result = assess(Watcher(), episode)
    assert failures(result) == set()
    assert (result["transition_f1"], result["completion"]) == (1, (2, 2))
    assert result["progress_spearman"] > 0.9


@pytest.mark.parametrize(
    ("flaw", "caught_by"),
    [
        ({"reads": False}, {"instruction"}),
        ({"abstains": False}, {"covered"}),
        ({"minds_light": True}, {"light", "light_strong"}),
    ],
)
def test_one_flaw_fails_one_probe(flaw, caught_by):
    assert failures(assess(Watcher(**flaw))) == caught_by


def test_the_clock_is_caught_although_its_metrics_are_perfect():
    result = assess(CalibratedBaseline(ElapsedTime([CLEAN])))
    assert result["transition_f1"] == 1
    assert failures(result) >= {"freeze", "rewind", "half", "double"}


def test_the_joints_are_caught_by_the_video_of_a_failure():
    result = assess(CalibratedBaseline(JointsOnly([CLEAN], SPEC)), MISSED)
    assert "joints" in failures(result)


def test_each_strong_level_lies_beyond_the_augmentation_and_each_mild_one_within():
    dimmest = (1 - augmentation._JITTER) * (1 - augmentation._TINT)
    assert max(LEVELS["light"][3]) < dimmest < min(LEVELS["light"][2])
    assert LEVELS["blur"][2] < augmentation._BLUR_SHARE < LEVELS["blur"][3]
    assert LEVELS["shift"][2] < augmentation._MOST_CROPPED < LEVELS["shift"][3]
    beyond = {probe.key for probe in PROBES if probe.beyond_training}
    assert beyond == {"freeze", "covered", "light_strong", "blur_strong", "shift_strong"}


def test_a_clip_keeps_its_gaps_and_never_shows_a_later_frame():
    gappy = replace(CLEAN, observations=[o for o in CLEAN.observations if not 2 < o.time_s < 6])
    played = gappy.play(path := gappy.path())
    assert [bool(each.problem) for each in played] == [2.1 < time_s < 5.9 for time_s in path]
    assert all(each.frames[0].stamp_ns <= each.stamp_ns for each in played if each.frames)


def test_the_network_is_asked_foreign_words_even_for_a_reworded_plan():
    learned = Task("a", "a", (Stage("pick", "pick up the cup"),))
    reworded = learned.with_leaves([Stage("pick", "grab the cup")])
    (stage,) = Resolver([learned]).read(other_task(reworded, [learned], 0)).leaves
    assert not stage.unreadable
    assert stage.wording == "unplug the charger"

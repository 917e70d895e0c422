"""Each probe must pass a monitor that watches the scene, and catch one that takes its shortcut."""

from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.assessment import Assessment, other_task
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import as_moments, pixels
from stageguard_ros.evaluation.probes.suite import PROBES, Trial
from stageguard_ros.recordings.rig import Rig
from support.scripted import PLAN

SPEC = InputSpec(("top",), (JointSpec("arm", -100, 100, 1.0),))
TIMES = np.arange(101) / 10
ENDS = np.array([4, 8])


def clip(labels, achieved_s):
    """The ratio of two reds tells how far the task has got. A cover hides the blue pattern."""
    images = np.zeros((len(TIMES), 1, 32, 32, 3), np.uint8)
    images[..., 0], images[..., :16, 2] = 250, 250
    images[..., 16:, 0] = (20 * achieved_s).round()[:, None, None, None]
    joints = (TIMES[:, None] ** 2 / 10).astype(np.float32)
    return Clip(
        "c", Truth(PLAN, labels), Rig(("top",), ("arm",), Robot(), Robot()), TIMES, images, joints
    )


CLEAN = clip([Label("pick", 0, 4), Label("place", 4, 8)], TIMES)
MISSED = clip(
    [Label("pick", 0, 4, Outcome.FAILED), Label("pick", 4, 6), Label("place", 6, 8)],
    np.interp(TIMES, [0, 4, 6, 8, 10], [0, 2, 4, 8, 10]),
)


class Watcher:
    thresholds = Thresholds()

    def __init__(self, reads=True, abstains=True, minds_light=False):
        self.reads, self.abstains, self.minds_light = reads, abstains, minds_light

    def judge_all(self, task, observations):
        images = np.array([pixels(each) for each in observations], float)
        reference, reading = images[:, 0, 0, [0, -1], 0].T
        achieved = reading / 20 * (1 if self.minds_light else 250 / reference) + 0.3
        known = [not self.reads or stage.instruction == stage.name for stage in task.leaves]
        progress = ((achieved[:, None] - ENDS + 4) / 4).clip(0, 1) * known
        moments = as_moments(observations, np.floor(progress), progress)
        hidden = self.abstains & (images[..., 2].std(axis=(1, 2, 3)) < 60)
        return [
            replace(m, view=None, verdicts=[]) if h else m
            for m, h in zip(moments, hidden, strict=True)
        ]


def assess(contender, episode=CLEAN):
    assessment = Assessment(0.5)
    plain = assessment.score(contender, episode, "e")
    trial = Trial(contender, episode, plain, other_task(PLAN, [PLAN], 0), CLEAN, 0.5, 0)
    assessment.probe(trial, PROBES, "e")
    return assessment.to_dict()


def failures(result):
    assert list(result["probes"]) == [probe.key for probe in PROBES]
    return {key for key, each in result["probes"].items() if each["failed_in"]}


@pytest.mark.parametrize(
    "episode", [CLEAN, MISSED, replace(MISSED, step_s=0.1)], ids=["clean", "missed", "at 10 Hz"]
)
def test_a_faithful_monitor_passes_every_probe(episode):
    result = assess(Watcher(), episode)
    assert failures(result) == set()
    assert (result["transition_f1"], result["completion"]) == (1, (2, 2))
    assert result["progress_spearman"] > 0.9


@pytest.mark.parametrize(
    ("flaw", "caught_by"),
    [
        ({"reads": False}, "instruction"),
        ({"abstains": False}, "covered"),
        ({"minds_light": True}, "light"),
    ],
)
def test_one_flaw_fails_one_probe(flaw, caught_by):
    assert failures(assess(Watcher(**flaw))) == {caught_by}


def test_the_clock_is_caught_although_its_metrics_are_perfect():
    result = assess(baselines.elapsed_time([CLEAN], SPEC))
    assert result["transition_f1"] == 1
    assert failures(result) >= {"freeze", "rewind", "half", "double"}


def test_the_joints_are_caught_by_the_video_of_a_failure():
    result = assess(baselines.joints_only([CLEAN], SPEC), MISSED)
    assert "joints" in failures(result)


def test_a_probe_counts_only_where_the_unaltered_episode_completes():
    stuck = replace(CLEAN, images=CLEAN.images[:1].repeat(len(TIMES), axis=0))
    result = assess(Watcher(), stuck)
    assert (result["probes"], result["completion"]) == ({}, (0, 2))

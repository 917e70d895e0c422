import json
import shutil

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.evaluation.assessment import Assessment
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import BaselineSettings
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.rig import Rig
from support import example, sliding

EXAMPLE = ("eval", example.BAG, "--labels", example.LABELS, "--tolerance-s", 0.5)


def test_the_shipped_student_passes_the_probes_that_the_clock_fails(cli, tmp_path):
    shutil.copytree(example.BAG, tmp_path / "copy" / example.BAG.name)
    result = cli(*EXAMPLE, "--train", "copy", "--probes", "freeze", "rewind", "covered")
    models = json.loads((tmp_path / "stageguard-eval" / "eval.json").read_text())["models"]
    assert list(models) == ["Student", "Elapsed time", "Joints only"]
    assert models["Student"]["false_done"] == [0, 1]
    for name, passed in (("Student", 1), ("Elapsed time", 0)):
        assert [each["passed"] for each in models[name]["probes"].values()] == [[passed, 1]] * 3
    assert "| Student | 1.000 |" in result.out
    for name in ("progress", "probes", "calibration"):
        assert Image.open(tmp_path / "stageguard-eval" / f"{name}.png").getextrema()[0][0] < 100


def test_the_rate_of_decisions_can_be_chosen(cli):
    result = cli(*EXAMPLE, "--rate-hz", 1, "--json", "--probes").json
    assert (result["rate_hz"], result["models"]["Student"]["abstained"][1]) == (1, 22)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--probes", "shake"), "no probe shake; use freeze"),
        (("--baselines", "time"), "give --train or --train-episodes"),
        (("--train", example.BAG), "tested on episodes that they learned"),
        (("--tolerance-s", -1), "0 or more"),
        (("--rate-hz", 0), "rate_hz is 0.0; use a value from 0.5"),
        (("--peer-side", 100), "multiple of 64"),
    ],
    ids=range(6),
)
def test_bad_input_is_explained_before_anything_is_written(cli, tmp_path, options, message):
    result = cli(*EXAMPLE, *options)
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert message in result.err


def test_the_baselines_that_see_images_learn_a_task_and_are_causal(tmp_path):
    sliding.write(tmp_path)
    labels = [Label("halfway", 0, 1.5), Label("across", 1.5, 3.2)]
    truth = Truth(load_task(tmp_path / "task.yaml"), labels)
    entry = find_episodes([tmp_path / "data"]).entries[0]
    clip = Clip.read(rig := Rig.of(entry, Robot()), entry, truth, 64, 5)
    spec = InputSpec(rig.cameras, tuple(JointSpec(name, -9, 9, 1) for name in rig.joints))
    roster = Registry(BaselineSettings(peer_side=64, peer_stride=8), spec)
    # A frozen VLM cannot be expected to get this task right, only to respond to it.
    for name, least_f1 in (("goal", 0.5), ("stages", 0.5), ("yes", 0.0)):
        contender, assessment = roster.fit(name, [clip]), Assessment(0.5)
        whole = assessment.score(contender, clip, "0").moments
        assert assessment.to_dict()["transition_f1"] >= least_f1, name
        assert np.ptp(assessment.beliefs()[0]) > 0.05, name
        start = contender.judge_all(truth.task, clip.play(clip.path(end_s=1)))
        assert start[-1].verdicts[0].done == pytest.approx(whole[5].verdicts[0].done, abs=1e-3)

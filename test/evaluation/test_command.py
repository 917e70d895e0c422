import json
import shutil

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.cli.demonstrations import labelled_sources
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.baselines.registry import Registry
from stageguard_ros.evaluation.baselines.settings import BaselineSettings
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.evaluation.predictors import CalibratedBaseline
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.recordings.rig import Rig
from support import bags, example, sliding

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
    assert "share of progress left | within |" in result.out
    assert "share abstained | beyond |" in result.out
    for name in ("progress", "probes", "calibration"):
        assert Image.open(tmp_path / "stageguard-eval" / f"{name}.png").getextrema()[0][0] < 100


def test_the_rate_of_decisions_can_be_chosen(cli):
    result = cli(*EXAMPLE, "--rate-hz", 1, "--json", "--probes").json
    assert result["rate_hz"] == 1
    assert result["models"]["Student"]["abstained"][1] == 22 + 3  # With the second looks.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--probes", "shake"), "no probe shake; use freeze"),
        (("--baselines", "time"), "give --train or --train-episodes"),
        (("--train", example.BAG), "tested on episodes that they learned"),
        (("--tolerance-s", -1), "0 or more"),
        (("--rate-hz", 0), "rate_hz is 0.0; use a value from 0.5"),
        (("--peer-side", 100), "multiple of 64"),
        (("--outcomes", example.LABELS), "give the file as --labels"),
    ],
    ids=range(7),
)
def test_bad_input_is_explained_before_anything_is_written(cli, tmp_path, options, message):
    result = cli(*EXAMPLE, *options)
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert message in result.err


def test_nothing_advances_in_a_gap_on_the_frames_that_follow_it(cli, tmp_path):
    """The stove is lit in the gap, at 4.6 s, and is first seen so at 6 s."""
    messages = bags.example_messages(8)
    kept = [each for each in messages if not 2e9 < each[1] - messages[0][1] < 6e9]
    bags.write_mcap(tmp_path / "gap.mcap", kept)
    (tmp_path / "gap.csv").write_text("episode,stage,start,end\ngap,turn_on_stove,0,4.6\n")
    scored = ("gap.mcap", "--labels", "gap.csv", "--json")
    student = cli("eval", *scored, "--probes").json["models"]["Student"]
    audit = cli("audit", *scored, "--no-explain").json
    assert [event[1] for event in example.events_of(audit["episodes"][0])][:2] == [
        "blind",
        "sighted",
    ]
    assert student["transition_f1"] == audit["summary"]["advance"]["f1"] == 0
    assert student["abstained"] == [0, 23]


def test_eval_and_audit_give_the_same_run_verdicts_against_an_outcomes_file(cli, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "lit.yaml").write_text(
        "name: lit\nstages: [{name: lit, instruction: turn on the stove}]"
    )
    for name, until_s in {"lit": 5.6, "dark": 2, "said_failed": 5.6, "said_lit": 2}.items():
        bags.write_mcap(tmp_path / "runs" / f"{name}.mcap", bags.example_messages(until_s))
    (tmp_path / "outcomes.csv").write_text(
        "episode,outcome,never_done\nlit,success,\ndark,failed,lit\n"
        "said_failed,failed,lit\nsaid_lit,success,\nelsewhere,failed,\n"
    )
    scored = ("runs", "--task", "lit.yaml", "--outcomes", "outcomes.csv")
    text = cli("eval", *scored).out
    (student,) = json.loads((tmp_path / "stageguard-eval/eval.json").read_text())["models"].values()
    audit = cli("audit", *scored, "--no-explain", "--out", "out").out
    summary = json.loads((tmp_path / "out/audit.json").read_text())["summary"]
    assert (
        student["run_verdicts"]
        == summary["run_verdicts"]
        == {
            "successes_found": [1, 2],
            "false_successes": [1, 2],
            "unknown": [0, 4],
            "never_done_advanced": [1, 2],
        }
    )
    assert (student["probes"], "transition_f1" in student) == ({}, False)
    assert "| Student | 1/2 (0.09 to 0.91) | 1/2 " in text
    assert "Failures called a success: 1/2" in audit
    assert "as --outcomes" in cli("audit", "runs", "--labels", "outcomes.csv").err
    assert "give --train-labels" in cli("eval", *scored, "--train", "runs").err
    assert "episode stove_drop: has no outcome" in cli("audit", example.BAG, *scored[1:]).err


@pytest.mark.parametrize(
    # A frozen VLM cannot be expected to get this task right, only to respond to it.
    ("name", "least_f1"),
    [("linear", 1), ("resnet", 1), ("goal", 0.5), ("stages", 0.5), ("yes", 0)],
)
def test_a_baseline_that_sees_images_learns_a_task_and_is_causal(tmp_path, name, least_f1):
    sliding.write(tmp_path, waits=(0, 20, 0) if least_f1 == 1 else (0, 0, 0))
    task, labels = load_task(tmp_path / "task.yaml"), str(tmp_path / "labels.csv")
    sources = labelled_sources([tmp_path / "data"], "", [task], [labels])
    rig = Rig.of(sources[0].entry, Robot())
    first, late, last = (Clip.read(rig, each, 64, RECORDED) for each in sources)
    settings = BaselineSettings(peer_side=64, peer_stride=8, resnet_steps=40)
    # The two that a user would try first are tested on another episode, which starts late.
    learned, tested = ([first, last], late) if least_f1 == 1 else ([first], first)
    model = CalibratedBaseline(Registry(settings, InputSpec(rig.cameras)).fit(name, learned))
    whole, start = (model.run(task, tested.play(tested.path(end_s=s)), RECORDED) for s in (None, 1))
    (score := Score(0.7)).add("", tested.truth, sources[0].true_run, whole)
    assert score.to_dict()["transition_f1"] >= least_f1
    assert np.ptp(score.beliefs[0]) > 0.05
    early, later = (run.updates[5].prediction.verdicts[0].done for run in (start, whole))
    assert early == pytest.approx(later, abs=1e-2)

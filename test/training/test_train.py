import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.done_frames import read_done_frames
from support import bags, datasets, example, fleet, signals, sliding
from support.network import isolated
from support.sliding import HEADER, LABELS, SMALL

QUICK = ("--explanations", "none", "--batch-size", 4)


@pytest.fixture
def train(cli, tmp_path):
    sliding.write(tmp_path)
    return lambda *options: cli("train", *sliding.FILES, "--out", "bundle", *SMALL, *options)


def start(folder, *options, prefix=(), **environment):
    arguments = ("train", *sliding.FILES, "--out", "bundle", *SMALL, *options)
    command = [*prefix, sys.executable, "-m", "stageguard_ros", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, env=os.environ | environment)


def test_a_student_learns_a_data_set_and_explains_the_stages_of_an_unseen_episode(
    train, cli, tmp_path
):
    sliding.write(tmp_path, waits=(0, 25, 6))
    result = train("--steps", 150, "--learning-rate", 0.002, "--explanations", "own")
    manifest, card = Bundle.find("bundle").manifest, (tmp_path / "bundle" / "README.md").read_text()
    assert (manifest.version, manifest.inputs.joint_names) == (5, ("slide", "turn"))
    assert (manifest.training["episodes"], manifest.training["held_out"]) == ([0, 1, 2], [1])
    assert "\\<b\\>block\\</b\\> \\|" in card
    assert "from builtin (rule-derived), in its own words" in card
    for text in (card, result.out):
        rows = ("Student | 1.000", "Joints only", "Elapsed time | 0.000")
        assert all(f"| {row} |" in text for row in rows)
    assert manifest.training["rate_hz"] == 5
    shown = read_done_frames(Bundle.find("bundle"))
    assert {*shown} == {*manifest.verified} == manifest.instructions
    assert all({*its} == {*manifest.inputs.cameras} for its in shown.values())
    assert b"site-packages" not in (tmp_path / "bundle" / "decision.onnx").read_bytes()
    assert not list(tmp_path.glob(".bundle*"))

    audit = cli("audit", "data", "--model", "bundle", "--episodes", 1, "--json", "--parquet")
    (episode,) = audit.json["episodes"]
    progress = pq.read_table(tmp_path / "stageguard-audit" / "sarm_progress.parquet").to_pydict()
    assert (progress["index"][0], progress["progress_sparse"][-1]) == (45, 1.0)
    assert example.events_of(episode) == [
        (pytest.approx(4.2, abs=0.5), "advance", "halfway"),
        (pytest.approx(5.9, abs=0.5), "advance", "across"),
    ]
    assert any(t["explanation"].endswith("moving, so done.") for t in episode["transitions"])

    shutil.copytree(tmp_path / "data", tmp_path / "renamed")
    sliding.write(tmp_path / "other", waits=(0, 25, 7))
    scored = ("--model", "bundle", "--labels", "labels.csv", "--probes")
    leaks = [
        cli("eval", path, *scored, "--json").json["seen_in_training"]
        for path in ("renamed", "other/data")
    ]
    assert [(each["trained_on"], each["calibrated_on"]) for each in leaks] == [
        ([0, 1, 2], [1]),
        ([0, 1], [1]),
    ]
    assert "was calibrated on these episodes" in cli("eval", "data", "--episodes", 1, *scored).out


def test_one_student_learns_two_tasks_from_distilled_explanations(train, cli, tmp_path):
    datasets.write_lerobot_3(tmp_path / "more", [45, 45])
    green = np.concatenate([datasets.numbered_frames(1, 45)[..., [1, 0, 2]]] * 2)
    datasets.write_video(next(tmp_path.glob("more/videos/*/*/*.mp4")), green)
    (tmp_path / "nudge.yaml").write_text("name: nudge\nstages: [{name: n, instruction: nudge it}]")
    (tmp_path / "nudge.csv").write_text(HEADER + "0,n,0,0.8\n1,n,0,0.8\n")
    files = ("data", "more", *sliding.FILES[1:], "--task", "nudge.yaml", "--labels", "nudge.csv")
    assert cli("distill", *files, "--out", "taught").status == 0
    options = ("--distilled", "taught", "--held-out", 0)
    sizes = ("--steps", 150, "--learning-rate", 0.002, "--batch-size", 12)
    assert cli("train", *files, *options, *sizes, *SMALL, "--out", "bundle").status == 0
    audit = ("--model", "bundle", "--episodes", 1, "--json", "--no-repeat", "--no-explain")
    assert "knows slide, nudge" in cli("audit", "more", *audit).err
    for path, task, ends in (("more", "nudge", [1.0]), ("data", "slide", [1.7, 3.4])):
        events = example.events_of(cli("audit", path, *audit, "--task", task).json["episodes"][0])
        assert [event[0] for event in events] == pytest.approx(ends, abs=0.5)

    (tmp_path / "labels.csv").write_text(LABELS.replace("1.5", "2.5"))
    assert "contradicts the labels" in train("--distilled", "taught").err


def test_questions_are_learned_beside_the_stages(train, cli):
    cli("qa", "build", *sliding.FILES, "--out", "qa.jsonl")
    options = ("--steps", 200, "--learning-rate", 0.002, "--batch-size", 12, "--held-out", 0)
    assert train("--questions", "qa.jsonl", "--explanations", "none", *options).status == 0
    marks = cli("qa", "eval", "qa.jsonl", "--model", "bundle", "--split", "train", "--json").json
    part = marks["families"]["T5"]
    assert part["right"] / part["count"] > part["majority"] + 0.3
    assert cli("pack", "--model", "bundle", "--slim", "--out", "slim").status == 0
    assert Bundle.find("slim").manifest.version == 5
    pytest.importorskip("tensorrt_rtx")
    assert cli("compile", "--rtx", "--model", "bundle").status == 0


def test_the_larger_backbone_trains_from_a_bag_without_joints_and_compiles(cli, tmp_path):
    bags.write_ros2(tmp_path / "stove_drop", bags.example_messages()[::3])
    files = ("--task", example.TASK, "--labels", example.LABELS, "--out", "bundle")
    larger = ("--base-model", "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "--no-joints")
    options = ("--steps", 2)
    assert "neither calibrated" in cli("train", "stove_drop", *files, *SMALL, *larger, *options).out
    manifest = json.loads((tmp_path / "bundle" / "bundle.json").read_text())
    assert (manifest["inputs"]["cameras"], manifest["inputs"]["joints"]) == (["front", "wrist"], [])
    assert manifest["robot"]["cameras"]["wrist"]["topic"] == example.WRIST.lstrip("/")
    assert cli("pack", "--model", "bundle", "--slim", "--out", "slim").status == 0
    assert cli("audit", "stove_drop", "--model", "slim", "--json", "--rate-hz", 1).status == 0
    pytest.importorskip("tensorrt_rtx")
    assert cli("compile", "--rtx", "--model", "bundle").status == 0


def test_a_killed_training_resumes_to_the_same_student_and_keeps_its_signals(train, tmp_path):
    conditions = "halfway, conditions: {vacuum: true, slide: {above: 0}, turn.effort: {below: 1}}}"
    (tmp_path / "task.yaml").write_text(sliding.TASK.replace("halfway}", conditions))
    (tmp_path / "robot.yaml").write_text("signals:\n  vacuum: {column: vacuum}\n")
    options = (*QUICK, "--steps", 60, "--robot", "robot.yaml")
    assert "episode 0: stage 'halfway' has a condition on 'vacuum', but" in train(*options).err
    columns = {"vacuum": lambda frame: frame >= 10, "observation.effort": lambda _: [5.0, 0.0]}
    signals.add_columns(tmp_path / "data", {name: (None, its) for name, its in columns.items()})
    killed = start(tmp_path, *options)
    fleet.wait_for(lambda: list(tmp_path.glob(".bundle.training/*.checkpoint")))
    killed.kill()
    killed.wait()
    assert not (tmp_path / "bundle").exists()
    result = train(*options)
    assert "Resuming at step" in result.err
    assert "| Joints only | 1.000 |" in result.out  # No stage is held back for want of a signal.
    assert Bundle.find("bundle").manifest.robot.signals["vacuum"].column == "vacuum"
    resumed = Bundle.find("bundle").manifest.checksums
    assert "Resuming" not in train(*options).err
    assert Bundle.find("bundle").manifest.checksums == resumed


def test_two_processes_train_one_student_under_accelerate(tmp_path):
    sliding.write(tmp_path)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    options = ("--steps", 30, "--batch-size", 4, "--device", "cpu")
    prefix = [*isolated(), *launcher, "--nproc-per-node=2", "--no-python"]
    assert start(tmp_path, *options, prefix=prefix, GLOO_SOCKET_IFNAME="lo").wait(600) == 0
    assert Bundle.open(tmp_path / "bundle").manifest.training["processes"] == 2


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ((), HEADER + "0,halfway,0,1\n0,across,1,2", "episode 1: has no labels"),
        (("--episodes", 0), HEADER + "0,halfway,0,1", "no chosen episode completes across"),
        (("--episodes", 0), HEADER + "0,halfway,0,15\n0,across,15,32", "not in frames"),
        (("--out", "data"), LABELS, "no part of a bundle"),
        (("--image-size", 100), LABELS, "multiple of 16"),
        (("--task", "task.yaml"), LABELS, "one of each for every task"),
        (("--distilled", "labels.csv"), LABELS, "line 1 is damaged"),
    ],
    ids=range(7),
)
def test_bad_input_is_explained_and_leaves_nothing_behind(
    train, tmp_path, options, labels, message
):
    (tmp_path / "labels.csv").write_text(labels)
    result = train(*options)
    assert result.status == 2
    assert message in result.err
    assert {path.name for path in tmp_path.iterdir()} == {"data", "task.yaml", "labels.csv"}

import json

import pyarrow.parquet as pq
import pytest

from stageguard_ros.runtime.bundle import Bundle
from support import bags, datasets, example

SMALL = ("--image-size", 64, "--vision-layers", 1, "--language-layers", 1, "--views", 2)
TASK = """\
name: slide
stages:
  - {name: halfway, instruction: slide the block halfway}
  - {name: across, instruction: "slide the <b>block</b> | across"}
"""
HEADER = "episode,stage,start,end\n"
LABELS = HEADER + "".join(f"{n},halfway,0,1.5\n{n},across,1.5,3.2\n" for n in range(3))


@pytest.fixture
def train(cli, tmp_path):
    datasets.write_lerobot_2(tmp_path / "data", [45, 45, 45])
    (tmp_path / "task.yaml").write_text(TASK)

    def train(*options, labels=LABELS):
        (tmp_path / "labels.csv").write_text(labels)
        files = ("--task", "task.yaml", "--labels", "labels.csv", "--out", "bundle")
        return cli("train", "data", *files, *SMALL, *options)

    return train


def test_a_student_learns_a_data_set_and_finds_the_stages_of_another_episode(train, cli, tmp_path):
    assert train("--episodes", "0-1", "--steps", 150, "--learning-rate", 0.002).status == 0
    assert Bundle.find("bundle").manifest.inputs.joint_names == ("slide", "turn")
    assert "\\<b\\>block\\</b\\> \\|" in (tmp_path / "bundle" / "README.md").read_text()
    assert b"site-packages" not in (tmp_path / "bundle" / "decision.onnx").read_bytes()

    (episode,) = cli("audit", "data", "--model", "bundle", "--episodes", 2, "--json").json[
        "episodes"
    ]
    assert episode["id"] == 2
    assert cli("audit", "data", "--model", "bundle", "--episodes", 2, "--parquet").status == 0
    progress = pq.read_table(tmp_path / "stageguard-audit" / "sarm_progress.parquet").to_pydict()
    assert (progress["index"][0], progress["progress_sparse"][-1]) == (90, 1.0)
    assert example.events_of(episode) == [
        (pytest.approx(1.7, abs=0.5), "advance", "halfway"),
        (pytest.approx(3.4, abs=0.5), "advance", "across"),
    ]


def test_a_student_trains_from_a_bag_without_joints_and_compiles(cli, tmp_path):
    bags.write_ros2(tmp_path / "stove_drop", bags.example_messages()[::3])
    files = ("--task", example.TASK, "--labels", example.LABELS, "--out", "bundle")
    assert cli("train", "stove_drop", *files, *SMALL, "--steps", 2, "--no-joints").status == 0
    manifest = json.loads((tmp_path / "bundle" / "bundle.json").read_text())
    assert (manifest["inputs"]["cameras"], manifest["inputs"]["joints"]) == (["front", "wrist"], [])
    assert manifest["robot"]["cameras"]["wrist"]["topic"] == example.WRIST.lstrip("/")
    assert cli("audit", example.BAG, "--model", "bundle", "--json").status == 0
    pytest.importorskip("tensorrt_rtx")
    assert cli("compile", "--rtx", "--model", "bundle").status == 0


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ((), HEADER + "0,halfway,0,1\n0,across,1,2", "episode 1: has no labels"),
        (("--episodes", 0), HEADER + "0,halfway,0,1", "no chosen episode completes across"),
        (("--episodes", 0), HEADER + "0,halfway,0,15\n0,across,15,32", "not in frames"),
        (("--out", "data"), LABELS, "no part of a bundle"),
        (("--image-size", 100), LABELS, "multiple of 16"),
    ],
    ids=range(5),
)
def test_bad_input_is_explained_and_leaves_nothing_behind(
    train, tmp_path, options, labels, message
):
    result = train(*options, labels=labels)
    assert result.status == 2
    assert message in result.err
    assert {path.name for path in tmp_path.iterdir()} == {"data", "task.yaml", "labels.csv"}

import json
import shutil

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.runtime.assembly import assemble
from stageguard_ros.runtime.bundle import Bundle
from support import example


@pytest.fixture
def slim(tmp_path):
    return shutil.copytree(Bundle.find().folder, tmp_path / "slim")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_shipped_student_is_small_and_was_not_trained_on_the_example():
    shipped = Bundle.find()
    assert sum(file.stat().st_size for file in shipped.folder.iterdir()) < 15e6
    assert shipped.task() == shipped.task(example.TASK)
    assert not any("48" in name for name in shipped.manifest.training["episodes"])


def test_a_packed_bundle_needs_no_base_model(cli, tmp_path, monkeypatch):
    assert cli("pack", "--out", "whole").status == 0
    monkeypatch.setenv("STAGEGUARD_BASE_MODEL", str(tmp_path / "nothing"))
    assert not Bundle.open("whole").manifest.is_slim
    assert cli("pack", "--model", "whole", "--slim", "--out", "whole").status == 0
    assert Bundle.find("whole").digest == Bundle.find().digest
    assert "copy it from the base model" in cli("pack", "--out", "other").err
    assert not (tmp_path / "other").exists()


def test_a_bundle_of_several_tasks_may_name_the_usual_one(cli):
    assert "it knows libero_" in cli("pack", "--default-task", "x", "--slim", "--out", "b").err
    assert cli("pack", "--default-task", "libero_drawer", "--slim", "--out", "b").status == 0
    assert Bundle.find("b").task().name == "libero_drawer"


def test_a_bundle_from_before_traits_and_default_tasks_opens(slim):
    manifest = json.loads((slim / "bundle.json").read_text())
    del manifest["traits"], manifest["default_task"]
    (slim / "bundle.json").write_text(json.dumps(manifest))
    assert Bundle.find(slim).task("libero_stove") == Bundle.find("libero_stove").task()


def test_a_damaged_cache_is_assembled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("STAGEGUARD_CACHE", str(tmp_path))
    weights = Bundle.open().folder / "decision.weights"
    size = weights.stat().st_size
    weights.write_bytes(b"cut")
    assert Bundle.open().folder == weights.parent
    assert weights.stat().st_size == size


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: (b / "vision.onnx").write_bytes(b"cut"), "vision.onnx does not match"),
        (lambda b: (b / "adapter.safetensors").unlink(), "adapter.safetensors is missing"),
        (lambda b: (b / "bundle.json").write_text("{"), "bundle.json is damaged"),
        (lambda b: (b / "bundle.json").unlink(), "is not a bundle"),
        (lambda b: edit(b / "bundle.json", version=99), "upgrade StageGuard"),
        (lambda b: edit(b / "bundle.json", checksums={"../x": ""}), "outside the bundle"),
    ],
)
def test_a_damaged_bundle_is_refused(slim, damage, message):
    damage(slim)
    with pytest.raises(StageGuardError, match=message):
        Bundle.open(slim)


def test_other_base_weights_are_refused(slim):
    edit(slim / "recipe.json", base_digest="0")
    with pytest.raises(StageGuardError, match="not the ones this student was trained on"):
        assemble(slim)


def test_a_users_files_are_never_written_over(slim):
    (slim / "notes.txt").write_text("mine")
    with pytest.raises(StageGuardError, match=r"notes\.txt"):
        Bundle.find().copy(slim, slim=True)
    assert (slim / "notes.txt").read_text() == "mine"


def test_a_robot_file_keyed_by_the_wrong_names_is_refused():
    with pytest.raises(StageGuardError, match=r"cameras \(head\) are none of the bundle's"):
        Bundle.find().robot(Robot.from_dict({"cameras": {"head": {"topic": "/image"}}}))

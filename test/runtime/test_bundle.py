import json
import os
import shutil
import sys

import onnx
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.runtime.assembly import assemble
from stageguard_ros.runtime.backends.graph_file import load_graph
from stageguard_ros.runtime.bundle import Bundle
from support import example
from support.disks import with_mounts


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


@pytest.fixture
def cached(bundle, tmp_path, monkeypatch):
    """An entry in a cache of its own. Its files are links, so replace them and never edit them."""
    monkeypatch.setenv("STAGEGUARD_CACHE", str(tmp_path / "cache"))
    entry = tmp_path / "cache" / "bundles" / bundle.folder.name
    return shutil.copytree(bundle.folder, entry, copy_function=os.link)


def test_hard_linked_weights_are_read_as_onnx_reads_a_plain_copy(cached, tmp_path):
    for name in ("vision.onnx", "vision.weights"):
        shutil.copy(cached / name, tmp_path)
    assert load_graph(cached / "vision.onnx") == onnx.load(tmp_path / "vision.onnx")


def rewrite(path, text):
    path.unlink()
    path.write_text(text)


def become_a_file(entry):
    shutil.rmtree(entry)
    entry.touch()


def cut_beside_a_stray_file(entry):
    rewrite(entry / "decision.weights", "cut")
    (entry / ".nfs0001").touch()


def other_thresholds(entry):
    text = (entry / "bundle.json").read_text()
    rewrite(entry / "bundle.json", json.dumps(json.loads(text) | {"calibration": {}}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: rewrite(entry / "bundle.json", "{"),
        cut_beside_a_stray_file,
        other_thresholds,
        become_a_file,
    ],
)
def test_a_damaged_cache_is_assembled_again(bundle, cached, damage):
    damage(cached)
    assert Bundle.open() == Bundle(cached, bundle.manifest)
    assert sorted(os.listdir(cached)) == sorted(os.listdir(bundle.folder))  # noqa: PTH208
    shutil.rmtree(cached)  # It is large.


def test_a_read_only_cache_works_until_it_is_incomplete(cached, tmp_path):
    script = """$1 -c "$2" && mount -o remount,rw,bind cache && rm cache/*/*/vision.weights &&
        mount -o remount,ro,bind cache && $1 -c "$2" """
    code = "from stageguard_ros.runtime.bundle import Bundle; print(Bundle.open().folder)"
    done = with_mounts(f"mount -o bind,ro cache cache && {script}", tmp_path, sys.executable, code)
    assert done.stdout == f"{cached}\n"
    assert f"cannot write {cached.parent} (Read-only file system)" in done.stderr.splitlines()[-1]
    assert "set STAGEGUARD_CACHE" in done.stderr.splitlines()[-1]


def changed(data, key, value):
    first, _, rest = key.partition(".")
    return {first: data[first] | changed(data[first], rest, value) if rest else value}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("image_size", 256, "gives 256 for 'image_size', but the graphs were built for 128"),
        ("image_size", 128.5, "'image_size' has the wrong type"),
        ("text_tokens", 10**12, "for 'text_tokens', but the graphs were built for 48"),
        ("questions", 0, "for 'questions', but the graphs were built for 4"),
        ("verified", ["turn on the stove"], "gives 1 for the number of 'verified'"),
        ("inputs", {"cameras": ["front"]}, "gives 1 for the number of 'cameras'"),
        ("inputs.frame_lags", [1, 2], "'frame_lags', but the graphs were built for 3"),
        ("inputs.joints", [], "gives 0 for the features of 'joints'"),
        ("inputs.typical_speed", 0, "'typical_speed' must be above 0"),
        ("inputs.has_fixed_camera", "false", "'has_fixed_camera' has the wrong type"),
        ("wording", None, r"'wording', but the graphs were built for \(10, 50, 63\)"),
        ("wording.vocabulary", [10**6] * 63, "'vocabulary' outside the base model's"),
        ("graphs.vision.onnx", "decision.onnx", "the file of the graph 'vision'"),
        ("graphs.vision.weights", "other.weights", "names other weights"),
        ("calibration.thresholds.done", 0.1, "undone below done"),
        ("training.rate_hz", "fast", "'rate_hz' must be"),
        ("default_task", "other", "'default_task' is none"),
    ],
)
def test_a_field_that_the_graphs_contradict_is_blamed_on_the_manifest(slim, key, value, message):
    path = slim / "bundle.json"
    edit(path, **changed(json.loads(path.read_text()), key, value))
    with pytest.raises(StageGuardError, match=rf"bundle\.json .*{message}"):
        Bundle.open(slim)


def test_a_whole_bundle_under_a_latin_1_name_is_refused_with_that_cause(bundle, tmp_path):
    (link := tmp_path / os.fsdecode(b"mod\xe8le")).symlink_to(bundle.folder)
    with pytest.raises(StageGuardError, match=r"mod\\xe8le, as that path is not UTF-8"):
        Bundle.open(link)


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

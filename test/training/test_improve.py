import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import ADAPTER
from stageguard_ros.training.export import graphs
from stageguard_ros.training.improvement import shape_of
from stageguard_ros.training.model.backbone import load_backbone
from stageguard_ros.training.model.pooler import Projection
from stageguard_ros.training.model.pruning import prune, stored_pruning
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.model.weights import DETECTORS, load_weights, read_weights
from stageguard_ros.training.settings import PRESETS, TrainSettings, from_preset
from support import datasets, example, sliding
from support.plans import TWO_THINGS
from support.scripted import PLAN

RELEASED = example.ROOT / "test" / "released"
MARKS = "episode,outcome,event,stage,time,mark\n"


def assert_reloads_to_its_reference(folder):
    bundle = Bundle.find(folder)
    settings = TrainSettings(**shape_of(bundle, {}))
    backbone = load_backbone(BaseModel(settings.base_model), settings)
    prune(backbone, stored_pruning(backbone, load_file(bundle.folder / ADAPTER)))
    weights = read_weights(bundle, backbone.language_key)
    basis = torch.cat([0.3 * weights[DETECTORS].T, torch.randn(768, 8)], dim=1)
    model = StudentModel(
        backbone, Projection(torch.randn(768), basis), bundle.manifest.inputs, ["unused"], settings
    )
    load_weights(model, weights)
    vision, decision = (
        graphs.VisionGraph(backbone.vision, model),
        graphs.DecisionGraph(model.decider),
    )
    for name, graph, output in (("vision", vision, "tokens"), ("decision", decision, "answers")):
        cases = (reference_cases(bundle, name, side) for side in ("in", "out"))
        for given, wanted in zip(*cases, strict=True):
            if "text" in given:  # The release read the instructions at every decision.
                text = {key: given.pop(key) for key in ("text", "text_position")}
                reader = graphs.InstructionsGraph(model.decider).eval()
                given |= graphs.run(reader, text | {"text_owner": given["text_owner"]})
            got = graphs.run(graph.eval(), given)[output]
            np.testing.assert_allclose(got, wanted[output][:, : got.shape[1]], atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["bundle_v1", "bundle_v2"])
def test_a_released_bundle_gives_back_its_weights(name):
    assert_reloads_to_its_reference(RELEASED / name)


def test_the_shipped_bundle_gives_back_its_weights_and_its_pruned_tower(bundle):
    assert_reloads_to_its_reference(bundle.folder)


@pytest.fixture
def improve(cli, tmp_path):
    shutil.copytree(RELEASED / "bundle_v2", tmp_path / "old")
    sliding.write(tmp_path)
    return lambda *options: cli("train", "data", "--init", "old", "--out", "new", *options)


def test_feedback_alone_improves_a_released_bundle_and_leaves_it_as_it_was(improve, cli, tmp_path):
    datasets.write_lerobot_2(tmp_path / "data", [45, 45, 45, 51, 24, 55], [0, 0, 0, 6, 0, 10])
    rows = "2,success\n3,success\n3,,advance,halfway,,right\n4,failed\n5,success\n"
    (tmp_path / "outcomes.csv").write_text(MARKS + rows)
    before = Bundle.find("old").stamps()
    result = improve("--outcomes", "outcomes.csv", "--steps", 60, "--explanations", "none")
    assert Bundle.find("old").stamps() == before
    assert "Left out, as they have no outcome: 0, 1" in result.err
    assert "on runs that neither was fitted to: 3." in result.out
    assert "| New | 1/1 " in result.out
    training = Bundle.find("new").manifest.training
    assert (training["episodes"], training["init"]) == ([2, 4, 5], Bundle.open("old").digest)
    assert "3 of them are model-labelled" in (tmp_path / "new" / "README.md").read_text()
    assert_reloads_to_its_reference("new")

    scored = cli(
        "eval",
        "data",
        "--episodes",
        "0,2",
        "--labels",
        "labels.csv",
        "--model",
        "new",
        "--probes",
        "--json",
    ).json
    assert scored["seen_in_training"]["trained_on"] == [0, 2]
    assert scored["models"]["Student"]["transition_f1"] == 1


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        (("--out", "old"), "0,success", "--init never changes"),
        (("--out", "old/new"), "0,success", "--init never changes"),
        (("--vision-layers", 3), "0,success", "has vision_layers 1, which cannot change"),
        (("--no-joints",), "0,success", "reads joints"),
        ((), "0,failed", "no chosen episode completes halfway, across"),
        ((), "0,success\n0,,advance,across,90,right", "is marked at 90 s"),
    ],
    ids=range(6),
)
def test_bad_feedback_is_explained(improve, tmp_path, options, rows, message):
    (tmp_path / "outcomes.csv").write_text(MARKS + rows)
    result = improve("--outcomes", "outcomes.csv", *options)
    assert (result.status, (tmp_path / "new").exists()) == (2, False)
    assert message in result.err


def test_there_must_be_something_to_learn_from(improve, cli):
    assert "give --labels or --outcomes" in improve().err
    assert "needs --task and --labels" in cli("train", "data", "--out", "new").err


def test_a_task_in_any_order_gets_more_steps_and_views_unless_flags_say_otherwise():
    usual, more = (from_preset("default", {}, [each], False) for each in (PLAN, TWO_THINGS))
    assert usual == PRESETS["default"]
    assert (more.steps, more.max_images) == (3 * usual.steps, 3 * usual.max_images)
    assert more.views == 2 * usual.views
    assert from_preset("default", {"views": 3}, [TWO_THINGS], False).views == 3


def test_a_second_camera_doubles_the_images_to_encode_and_a_third_does_not():
    budgets = [from_preset("default", {}, [PLAN], False, count).max_images for count in (1, 2, 3)]
    assert budgets == [3000, 6000, 6000]
    assert from_preset("default", {"max_images": 10}, [PLAN], False, 2).max_images == 10


def test_flags_override_a_preset_and_the_shipped_one_is_the_shipped_students_size():
    assert from_preset("thorough", {"steps": 7}, [PLAN] * 2, False).steps == 7
    assert from_preset("default", {}, [PLAN] * 2, False).steps == 2 * PRESETS["default"].steps
    shipped, preset = Bundle.find(), from_preset("libero_10", {}, [PLAN] * 8, False)
    assert shape_of(shipped, vars(preset))
    assert preset.steps == shipped.manifest.training["settings"]["steps"]

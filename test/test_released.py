"""The two promises of docs/compatibility.md, held against what the release really wrote."""

import csv
import json
import shutil
from contextlib import closing
from dataclasses import fields
from importlib.metadata import metadata
from types import SimpleNamespace
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest

from stageguard_ros.audit.result import RESULT_VERSION
from stageguard_ros.audit.store import read_result
from stageguard_ros.files.journal import Journal
from stageguard_ros.files.labels_file import load_rows, write_labels
from stageguard_ros.files.stored import to_stored
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.qa import runner
from stageguard_ros.qa.records import read_records
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.training.distillation.rationales import read_rationales, write_rationales
from stageguard_ros.training.settings import TrainSettings
from support import example, sliding, surface
from support.endpoint import Endpoint

RELEASED = example.ROOT / "test" / "released"
SURFACE = json.loads((RELEASED / "surface.json").read_text())
# Mappings whose keys are names, so that a new one would be a new entry and not a new field.
BY_NAME = {
    "checksums",
    "graphs",
    "cameras",
    "joints",
    "grippers",
    "arms",
    "images",
    "wordings",
    "camera_widths",
    "conditions",
}


@pytest.fixture
def files(tmp_path):
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def stored(path):
    return json.loads(path.read_text())


def with_added_keys(value, key=""):
    if isinstance(value, list):
        return [with_added_keys(each) for each in value]
    if not isinstance(value, dict):
        return value
    added = {} if key in BY_NAME else {"from_a_later_release": 1}
    return {name: with_added_keys(each, name) for name, each in value.items()} | added


def add_keys(path):
    texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    path.write_text("\n".join(json.dumps(with_added_keys(json.loads(text))) for text in texts))


def test_every_flag_keeps_its_meaning_and_no_new_one_is_required():
    now = surface.flags()
    recipe = {f"stageguard train --{f.name.replace('_', '-')}" for f in fields(TrainSettings)}
    for name, was in SURFACE["flags"].items():
        kept = ("action", "type", "nargs", *(() if name in recipe else ("default",)))
        assert all(now[name][key] == was[key] for key in kept), name
        assert now[name]["required"] <= was["required"], name
        assert not now[name]["choices"] or set() < {*was["choices"]} <= {*now[name]["choices"]}, (
            name
        )
    commands = {name.rpartition(" ")[0] for name in SURFACE["flags"]}
    added = (name for name in now.keys() - SURFACE["flags"] if name.rpartition(" ")[0] in commands)
    assert not [name for name in added if now[name]["required"]]


def test_every_parameter_keeps_its_default_and_its_values():
    now = surface.parameters()
    for name, was in SURFACE["parameters"].items():
        assert now[name]["default"] == was["default"], name
        assert {*now[name]["choices"]} >= {*was["choices"]}, name
        if bounds := now[name]["bounds"]:
            assert bounds[0] <= was["bounds"][0] <= was["bounds"][1] <= bounds[1], name


def test_interfaces_and_extras_only_grow():
    now = surface.interfaces(example.ROOT)
    for name, was in SURFACE["interfaces"].items():
        assert now[name]["fields"][: len(was["fields"])] == was["fields"], name
        assert {*now[name]["constants"]} >= {*was["constants"]}, name
    assert {*metadata("stageguard-ros").get_all("Provides-Extra")} >= {*SURFACE["extras"]}


def test_the_public_classes_keep_their_arguments():
    pytest.importorskip("stageguard_ros.action", reason="the messages are not built")
    now = surface.signatures()
    for name, was in SURFACE["signatures"].items():
        assert now[name][: len(was)] == was


@pytest.mark.parametrize("command", SURFACE["json_keys"], ids=lambda text: text.partition(" -")[0])
def test_json_output_keeps_its_keys(cli, files, command):
    assert surface.key_paths(cli(*command.split(), "--json").json) >= {
        *SURFACE["json_keys"][command]
    }


def test_the_released_shipped_student_gives_the_demos_transitions(cli):
    result = cli("audit", example.BAG, "--model", RELEASED / "bundle_v1", "--json").json
    assert example.events_of(result["episodes"][0]) == [
        (4.8, "advance", "turn_on_stove"),
        (11.2, "advance", "pick_pot"),
        (13.6, "regress", "pick_pot"),
        (17.2, "advance", "pick_pot"),
        (20.0, "advance", "place_pot"),
    ]


@pytest.mark.parametrize("name", ["bundle_v1", "bundle_v2"])
def test_a_bundle_opens_whole_and_added_keys_survive_packing(cli, files, name):
    manifest, was = Bundle.find(files / name).manifest, stored(files / name / "bundle.json")
    unset = {
        "verified": [],
        "calibration": was["calibration"]
        | {"thresholds": was["calibration"]["thresholds"] | {"sure": None}},
        "inputs": was["inputs"]
        | {"has_fixed_camera": False, "stage_travel": [], "grips": [], "plainest": []},
    }
    assert json.loads(json.dumps(to_stored(manifest, manifest.version))) == was | unset
    assert (manifest.version, manifest.rate_hz) == (int(name[-1]), 5)
    add_keys(files / name / "bundle.json")
    assert cli("pack", "--model", name, "--slim", "--out", "packed").status == 0
    assert stored(files / "packed" / "bundle.json") == with_added_keys(was)
    assert Bundle.find(files / "packed").manifest.tasks == manifest.tasks


def test_task_robot_and_labels_files_open_whole(tmp_path):
    task = load_task(RELEASED / "task.yaml")
    assert (task,) == Bundle.find(RELEASED / "bundle_v2").manifest.tasks
    assert (
        load_robot(RELEASED / "robot.yaml").grippers
        == Bundle.find(RELEASED / "bundle_v1").manifest.robot.grippers
        != {}
    )
    write_labels(tmp_path / "again.csv", load_rows(RELEASED / "labels.csv", task))
    assert (tmp_path / "again.csv").read_text() == (RELEASED / "labels.csv").read_text()


def test_explanations_open_whole_and_a_teacher_is_not_asked_again(cli, files):
    path = files / "distilled" / "explanations.jsonl"
    was = path.read_text()
    add_keys(path)
    write_rationales(files / "again.jsonl", read_rationales(path))
    with closing(Endpoint()) as server:
        cli(
            "distill",
            *sliding.FILES,
            "--episodes",
            1,
            "--out",
            "distilled",
            "--teacher",
            server.url,
        )
        assert server.requests == []
    assert path.read_text() == (files / "again.jsonl").read_text() == was


def test_questions_open_whole_and_their_replies_are_reused(files):
    was = [json.loads(line) for line in (files / "qa.jsonl").read_text().splitlines()]
    add_keys(files / "qa.jsonl")
    records = read_records(files / "qa.jsonl")
    assert [record.to_dict() for record in records] == was
    asked = runner.sample([record for record in records if record.split == "test"], 1)
    name, unasked = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct 64", SimpleNamespace(reply=Mock())
    replies = runner.ask_all(unasked, name, asked, files, files / "qa_replies")
    assert sorted(replies) == sorted(stored(path)["reply"] for path in files.glob("qa_replies/*"))


def test_an_audits_folder_opens_whole_and_takes_a_new_audit(cli, files):
    (path,) = files.glob("audit/results/*.json")
    was = stored(path)
    add_keys(path)
    now = json.loads(json.dumps(to_stored(read_result(path), RESULT_VERSION)))
    assert [event.pop("token") for event in now["transitions"]] == ["", ""]
    assert [event.pop("diagnosis") for event in now["transitions"]] == [None, None]
    assert [event.pop("repetition") for event in now["transitions"]] == [0, 0]
    assert (now.pop("diagnoses"), now.pop("done_stills")) == ({}, {})
    assert now.pop("cut") == "none"
    assert now == was

    options = ("--labels", "labels.csv", "--episodes", 1, "--parquet", "--out", "audit", "--json")
    audit = cli("audit", "data", "--model", "bundle_v2", *options).json
    old, new = (folder / "audit" for folder in (RELEASED, files))
    assert surface.key_paths(audit) >= surface.key_paths(stored(old / "audit.json"))
    events = [
        example.events_of(each["episodes"][0]) for each in (audit, stored(old / "audit.json"))
    ]
    assert events[0] == events[1]
    heads = [next(csv.reader((each / "audit.csv").read_text().splitlines())) for each in (old, new)]
    assert heads[1][: len(heads[0])] == heads[0]
    schemas = [pq.read_schema(each / "sarm_progress.parquet") for each in (old, new)]
    assert schemas[0].equals(schemas[1], check_metadata=True)
    assert path.exists()


def test_eval_writes_all_that_it_did_and_notices_a_released_bundles_own_episodes(cli, files):
    options = ("--labels", "labels.csv", "--episodes", 1, "--train-episodes", "0,2")
    assert (
        "calibrated on episodes with these names"
        in cli("eval", "data", "--model", "bundle_v2", *options).out
    )
    was, now = stored(files / "eval.json"), stored(files / "stageguard-eval" / "eval.json")
    assert surface.key_paths(now) >= surface.key_paths(was)
    assert now["models"]["Student"]["completion"] == was["models"]["Student"]["completion"]


def test_a_journal_gives_back_its_episode_its_events_and_its_time(files):
    was = stored(files / "journal.json")
    add_keys(files / "journal.json")
    with Journal(files / "journal.json", load_task(example.TASK)) as journal:
        recovery = journal.recover()
    checkpoint, (event,) = recovery.checkpoint, recovery.undelivered
    assert (event.id, recovery.warning) == (f"{was['checkpoint']['episode_id']}:1", "")
    assert vars(event).items() >= was["events"][0].items()
    assert (vars(checkpoint) | {"task": checkpoint.task.to_dict()}).items() >= was[
        "checkpoint"
    ].items()
    assert (checkpoint.time_s, checkpoint.origin_ns) == (4.8, 1_700_000_000 * 10**9)

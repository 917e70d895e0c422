"""Odd names, recordings that are cut short, a shared folder and a full disk."""

import csv
import json
import os
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from mcap.reader import make_reader

from stageguard_ros.audit import auditor, fleet
from stageguard_ros.audit.auditor import Job
from stageguard_ros.audit.reports.progress_export import write_progress
from stageguard_ros.audit.result import Result
from stageguard_ros.audit.store import Store
from stageguard_ros.audit.subtasks import subtasks_of
from stageguard_ros.core.events import State, Status
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.cuts import Cut, cut_of
from stageguard_ros.evaluation.metrics import run_outcomes
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime import monitor_factory
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from support import bags, datasets, example
from support.disks import files_up_to, with_mounts

LATIN = os.fsdecode(b"caf\xe9")
TASK = load_task(example.TASK)


@pytest.fixture(autouse=True)
def one_student(monkeypatch, bundle, student):
    """These tests are about what follows the auditing, so it is loaded once, in this process."""

    def in_turn(job, entries, workers, tick):
        return ((entry, auditor.Auditor(job).audit(entry, lambda _: None)) for entry in entries)

    monkeypatch.setattr(fleet, "audit_locally", in_turn)
    monkeypatch.setattr(monitor_factory, "BundleStudent", lambda *_: student)
    monkeypatch.setattr(Bundle, "open", lambda *_: bundle)


def write_run(path, until_s=0.5, share=1.0):
    path.parent.mkdir(exist_ok=True)
    whole = bags.write_mcap(path, bags.example_messages(until_s), "NONE").read_bytes()
    path.write_bytes(whole[: round(share * len(whole))])
    return path


def rows_of(out):
    return list(csv.DictReader((out / "audit.csv").read_text("utf-8-sig").splitlines()))


def ids_in(out):
    return [episode["id"] for episode in json.loads((out / "audit.json").read_text())["episodes"]]


def test_a_latin_1_name_is_spelled_out_in_every_report(cli, tmp_path):
    paths = [write_run(tmp_path / LATIN / f"{name}.mcap") for name in (LATIN, "plain")]
    result = cli("audit", LATIN, "--mcap", "--out", (out := tmp_path / f"{LATIN}-out"))
    assert result.status == 0
    assert r"caf\xe9, run 1: failed" in result.out
    assert [row["episode"] for row in rows_of(out)] == [r"caf\xe9", "plain"]
    assert r'"id": "caf\\xe9"' in (out / "report.html").read_text()
    episodes = json.loads((out / "audit.json").read_text())["episodes"]
    assert [episode["path"] for episode in episodes] == [str(path) for path in paths]
    with (out / episodes[0]["page"]).with_suffix(".mcap").open("rb") as stream:
        assert rb"caf\xe9" in next(make_reader(stream).iter_messages())[2].data


def test_policies_may_have_latin_1_names(cli, tmp_path):
    for folder in (LATIN, "new"):
        write_run(tmp_path / folder / f"{LATIN}.mcap")
    (tmp_path / "true.csv").write_text("episode,outcome\n" + r"new/caf\xe9,success")
    result = cli("compare", LATIN, "new", "--out", "out", "--outcomes", "true.csv")
    assert "new, corrected by 1 of its true outcomes" in result.out
    assert (result.status, result.out[:15]) == (0, r"caf\xe9: 0 of 1")
    assert r"<title>caf\xe9 or new" in (tmp_path / "out" / "compare.html").read_text()


def test_a_data_set_is_read_from_a_folder_with_a_latin_1_name(cli, tmp_path):
    datasets.write_lerobot_3(tmp_path / "data", [3]).rename(tmp_path / LATIN)
    result = cli("inspect", LATIN, "--json")
    assert (result.status, {topic["count"] for topic in result.json["topics"]}) == (0, {3})


def test_one_file_that_cannot_be_written_costs_no_other(cli, tmp_path):
    for name in "ab":
        write_run(tmp_path / "runs" / f"{name}.mcap")
    cli("audit", "runs", "--out", "out")
    (tmp_path / "out/episodes/a.mcap").mkdir()
    result = cli("audit", "runs", "--out", "out", "--mcap", "--json")
    assert (result.status, ids_in(tmp_path / "out"), result.json["errors"]) == (2, ["a", "b"], [])
    assert "episode a: cannot write out/episodes/a.mcap" in result.err
    assert "cannot write out/episodes/a.mcap" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/episodes/b.mcap").is_file()


def test_a_run_that_is_cut_short_is_nobodys_failure(cli, tmp_path):
    write_run(tmp_path / "runs" / "stove_drop.mcap", until_s=3, share=0.6)
    result = cli("audit", "runs", "--out", "out", "--labels", example.LABELS)
    assert "could not be told, as it is cut short in turn_on_stove" in result.out
    assert (result.status, [row["outcome"] for row in rows_of(tmp_path / "out")]) == (
        0,
        ["unknown"],
    )
    summary = json.loads((tmp_path / "out" / "audit.json").read_text())["summary"]
    assert (summary["failed"], summary["unknown"], summary["stages"][0]["failed"]) == (0, 1, 0)
    assert not any(cause["failed_runs"] for cause in summary["causes"].values())
    assert summary["run_verdicts"]["unknown"] == [1, 1]

    failed = write_run(tmp_path / "other" / "failed.mcap")
    for share, status in ((0, 0), (0.5, 2), (0.6, 1)):
        assert cli("audit", "runs", failed, "--out", "out", "--min-success", share).status == status
    groups = cli("compare", "runs", "other", "--json").json["groups"]
    assert [(each["failed"], each["unknown"]) for each in groups] == [(0, 1), (1, 0)]


def test_eval_scores_only_what_came_before_the_cut(cli, tmp_path):
    write_run(tmp_path / "stove_drop.mcap", until_s=9, share=0.8)
    result = cli(
        "eval", "stove_drop.mcap", "--labels", example.LABELS, "--json", "--rate-hz", 2, "--probes"
    )
    figures = result.json["models"]["Student"]
    assert (figures["completion"], figures["run_verdicts"]["unknown"]) == ([1, 1], [1, 1])
    assert "cut short" in result.err


def test_a_cut_in_a_split_bags_first_part_may_have_ended_any_run(tmp_path):
    found = []
    for name, shares in (("whole", (1, 1)), ("last", (1, 0.6)), ("first", (0.6, 1))):
        for part, share in enumerate(shares):
            write_run(tmp_path / name / f"{name}_{part}.mcap", share=share)
        (entry,) = find_episodes([tmp_path / name]).entries
        entry.episode.streams()
        found.append(cut_of(entry.episode))
    assert found == [Cut.NONE, Cut.END, Cut.ANYWHERE]

    parts = {"relative_file_paths": [f"whole_{part}.mcap" for part in range(3)]}
    (tmp_path / "whole/metadata.yaml").write_text(
        json.dumps({"rosbag2_bagfile_information": parts})
    )
    (entry,) = find_episodes([tmp_path / "whole"]).entries
    entry.episode.streams()
    assert cut_of(entry.episode) is Cut.ANYWHERE


def status(run, state=State.TRACKING, time_s=0.0, progress=0.8):
    return Status(run, 0, state, "", "task", "turn_on_stove", 0, 3, progress, 0.2, 0.0, time_s, 0)


@pytest.mark.parametrize(
    ("ends", "cut", "outcomes"),
    [
        ((State.TRACKING, State.STALLED), Cut.END, ["failed", "unknown"]),
        ((State.FINISHED, State.TRACKING), Cut.END, ["success", "unknown"]),
        ((State.TRACKING, State.FINISHED), Cut.END, ["failed", "success"]),
        ((State.TRACKING, State.FINISHED), Cut.ANYWHERE, ["unknown", "success"]),
    ],
)
def test_runs_that_ended_before_the_cut_keep_their_verdicts(ends, cut, outcomes):
    assert run_outcomes([*map(status, "ab", ends)], [], cut) == outcomes


@pytest.mark.parametrize(
    ("shares", "outcome"),
    [((0.1, 0.4), "not_started"), ((0.5, 0.6), "not_started"), ((0.1, 0.6), "failed")],
)
def test_a_later_run_has_started_once_its_progress_has_risen(shares, outcome):
    statuses = [status("a", State.FINISHED), *(status("b", progress=each) for each in shares)]
    assert run_outcomes(statuses, []) == ["success", outcome]


def test_frames_after_the_cut_get_no_progress_and_no_subtask(tmp_path):
    datasets.write_lerobot_3(tmp_path / "set", [4])
    times_s = np.arange(4) / datasets.FPS
    statuses = tuple(status("0", time_s=time_s + 1e-3) for time_s in times_s[:2])
    result = Result(0, statuses, (), (), (), "", {}, cut=Cut.END)
    (entry,) = find_episodes([tmp_path / "set"]).entries
    write_progress(tmp_path / LATIN, TASK, [(entry, result)])
    with (tmp_path / LATIN).open("rb") as stream:
        dense = pq.read_table(stream)["progress_dense"].to_pylist()
    assert dense == pytest.approx([0.2, 0.2, np.nan, np.nan], nan_ok=True)
    assert subtasks_of(TASK, result, times_s).seen == [True, True, False, False]
    assert all(subtasks_of(TASK, replace(result, cut=Cut.NONE), times_s).seen)


def test_an_audit_of_other_recordings_keeps_the_one_before_it(cli, tmp_path):
    first, second = (write_run(tmp_path / day / "run.mcap") for day in ("monday", "tuesday"))
    out = tmp_path / "out"
    for recordings in ([first], [first], [first, second], [second, first]):
        assert "Warning" not in cli("audit", *recordings, "--out", out).err
    before = {path.relative_to(out): path.read_bytes() for path in out.glob("**/*.html")}
    result = cli("audit", second, "--out", out)
    (kept,) = (out / "earlier").iterdir()
    assert (result.status, f"is now in {kept}" in result.err) == (0, True)
    assert (ids_in(out), ids_in(kept)) == (["run"], ["tuesday/run.mcap", "monday/run.mcap"])
    assert {path: (kept / path).read_bytes() for path in before} == before


def test_a_folder_takes_one_audit_at_a_time(cli, tmp_path, bundle):
    job = Job(bundle.folder, TASK, Robot(), RECORDED, BackendSettings(), False, False)
    arguments = "audit", write_run(tmp_path / "run.mcap"), "--out", "out"
    with Store(tmp_path / "out", job, ""):
        result = cli(*arguments)
    assert (result.status, "another audit is writing into out" in result.err) == (2, True)
    assert cli(*arguments).status == 0


@pytest.mark.parametrize("damage", ["[" * 9999, '{"version": 99}', '{"version": 1}'], ids=len)
def test_a_stored_result_that_cannot_be_read_is_made_again(cli, tmp_path, damage):
    arguments = "audit", write_run(tmp_path / "run.mcap"), "--out", "out", "--json"
    whole = cli(*arguments).json
    next(tmp_path.glob("out/results/*")).write_text(damage)
    assert cli(*arguments).json == whole


def test_an_audit_that_did_not_fit_leaves_no_part_and_runs_again(cli, tmp_path):
    arguments = "audit", write_run(tmp_path / "run.mcap"), "--out", "out"
    with files_up_to(2000):
        result = cli(*arguments)
    assert (result.status, "cannot write out/results/run." in result.err) == (2, True)
    assert not any(path.stat().st_size for path in tmp_path.glob("out/**/*") if path.is_file())
    assert (cli(*arguments).status, ids_in(tmp_path / "out")) == (0, ["run"])


def test_a_full_disk_is_named_and_left_empty(tmp_path):
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=64k tmpfs disk; "$@"; echo $?; ls -A disk
        mount -o remount,size=16m disk; "$@" """
    command = sys.executable, "-m", "stageguard_ros", "pack", "--slim", "--out", "disk/b"
    done = with_mounts(script, tmp_path, *command)
    assert done.stdout == "2\nWrote disk/b\n"
    assert f"cannot write {tmp_path}/disk/b (No space left on device); free some" in done.stderr

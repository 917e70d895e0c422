"""Labels that do not fit their recording or their plan, in the commands that read them."""

import shutil
from itertools import pairwise

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.label_checks import check_duration
from stageguard_ros.core.plan.labels import Label
from support import example, sliding

RELEASED = example.ROOT / "test" / "released"
HEADER = "episode,stage,start,end,outcome\n"
COMMANDS = {
    "label": ("--task", "task.yaml", "--out", "new.csv"),
    "distill": ("--task", "task.yaml", "--out", "new"),
    "qa build": ("--task", "task.yaml", "--out", "new.jsonl"),
    "audit": ("--model", RELEASED / "bundle_v2", "--no-explain"),
    "eval": ("--model", RELEASED / "bundle_v2", "--probes"),
}


@pytest.fixture
def run(cli, tmp_path):
    shutil.copytree(RELEASED / "data", tmp_path / "data")
    (tmp_path / "task.yaml").write_text(sliding.TASK)

    def run(command, rows, *options):
        (tmp_path / "labels.csv").write_text(HEADER + "1,halfway,0,1\n1,across,1,3\n" + rows)
        labelled = ("data", "--labels", "labels.csv", "--episodes", "0,1")
        return cli(*command.split(), *labelled, *COMMANDS[command], *options)

    return run


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "audit"])
def test_a_label_that_ends_long_after_the_recording_is_an_error(run, command):
    result = run(command, "0,halfway,0,1.5\n0,across,1.5,212\n")
    assert result.status == 2
    for part in ("episode 0: ", "ends at 212, but the recording lasts 4.", "not in frames"):
        assert part in result.err


def labels_between(*times):
    return [Label(f"s{n}", *span) for n, span in enumerate(pairwise(times))]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ((0, 48, 114, 207), "ends at 207, but the recording lasts 21.0 s; .* frame numbers"),
        ((0, 4800, 11400, 20700), "milliseconds"),
        ((1700000000, 1700000004.8, 1700000020.7), "ends at 1700000020.7, .* since the epoch"),
        ((63, 68, 83), "count from an earlier moment"),
        ((0, 300, 660, 1200), "taken mm:ss for hh:mm"),
        ((0, 4.8, 11.4, 207), "correct the row"),
        ((0, 4.8, 11.4, 23), "recording is whole"),
    ],
)
def test_the_likely_cause_of_labels_past_the_end_is_named(times, cause):
    with pytest.raises(StageGuardError, match=cause):
        check_duration(labels_between(*times), 21.0)


def test_an_end_that_was_rounded_up_is_accepted(run):
    assert run("label", "0,halfway,0,2\n0,across,2,0:05\n").status == 0


def test_an_audit_gives_that_error_and_still_reports_the_other_recordings(run):
    result = run("audit", "0,halfway,0,212\n", "--json", "--workers", 1)
    assert (result.status, "episode 0: a label of 'halfway' ends at 212" in result.err) == (2, True)
    audit = result.json
    assert [[each["id"] for each in audit[key]] for key in ("episodes", "errors")] == [[1], [0]]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("0,halfway,0,2\n0,across,1,3", "'halfway' (0 to 2 s) overlaps 'across' (1 to 3 s)"),
        ("0,halfway,0,1,failed\n0,across,1,3", "'across' (1 to 3 s) is done, but no row completes"),
    ],
)
def test_overlapping_and_skipped_stages_open_with_a_warning(run, rows, warning):
    result = run("label", rows)
    assert (result.status, result.err.count("Warning")) == (0, 1)
    assert f"labels.csv: episode 0: {warning}" in result.err


@pytest.mark.parametrize(
    "rows",
    [
        "0,halfway,0,1\n0,halfway,1,2,undone\n0,across,1,2.1,failed\n0,halfway,2,3\n0,across,3,5",
        "0,halfway,0,4,failed",
    ],
    ids=["a drop and a retry", "never finished"],
)
def test_runs_that_go_wrong_are_no_cause_for_a_warning(run, rows):
    result = run("label", rows)
    assert (result.status, "Warning" in result.err) == (0, False)

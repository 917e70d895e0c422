"""The parts of the closed-loop benchmark that need no simulator."""

import ctypes.util
import os
import subprocess
import sys
from argparse import ArgumentTypeError
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.simulation import contestants, faults, scoring
from benchmarks.simulation.history import Attempt, History
from benchmarks.simulation.plans import PLANS, numbers_from, plans_from
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event
from stageguard_ros.evaluation.baselines.commanded import SkillTimer
from stageguard_ros.files import cache
from stageguard_ros.files.yaml_files import load_task
from support import example

STOVE = PLANS[2].task


def history(*events, fault="miss"):
    """The stove is lit at 2 s, a first grasp fails, and the pot is lifted at 8 s and put at 11."""
    holds = [[step >= 40, step >= 160, step >= 220] for step in range(240)]
    attempts = [
        Attempt("turn_on_stove", 0, 2.4),
        Attempt("pick_pot", 2.4, 6, fault),
        Attempt("pick_pot", 6, 8.4),
        Attempt("place_pot", 8.4, 11.4),
    ]
    return History(holds, attempts=attempts, events=[Event(t, Kind(k), s) for t, k, s in events])


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_every_kind_of_fault_has_the_same_weight(plan):
    runs = [faults.tested(plan, seed) for seed in range(900, 907)]
    assert Counter(each.fault for run in runs for each in run) == dict.fromkeys(faults.Fault, 2)
    assert all(first.fault is not second.fault for first, second in runs)
    shown = Counter(each.fault for n in range(4) for each in faults.demonstrated(plan, n))
    assert shown == {kind: 2 for kind in faults.Fault if kind is not faults.Fault.COVERED}


def test_the_shipped_student_knows_the_benchmarks_plans(bundle):
    assert set(bundle.manifest.tasks) == {plan.task for plan in PLANS.values()}
    assert bundle.task() == load_task(example.TASK) == STOVE


@pytest.mark.parametrize(
    ("fault", "picks"),
    [("miss", [(2.4, 6, "failed"), (6, 8, "done")]), ("", [(2.4, 8, "done")])],
)
def test_a_restart_is_a_new_attempt_only_after_a_fault(fault, picks, tmp_path):
    history(fault=fault).save(tmp_path / "run.json")
    labels = History.load(tmp_path / "run.json").labels(STOVE)
    assert [(r.start_s, r.end_s, r.outcome.value) for r in labels if r.stage == "pick_pot"] == picks


def test_a_fooled_switcher_is_told_from_a_right_one():
    lit, put = (2.2, "advance", "turn_on_stove"), (11.2, "advance", "place_pot")
    right = scoring.count(
        history(lit, (5.8, "stall", "pick_pot"), (8.2, "advance", "pick_pot"), put), STOVE
    )
    fooled = scoring.count(
        history(lit, (5.8, "advance", "pick_pot"), (9, "regress", "turn_on_stove"), put), STOVE
    )
    keys = "advance_hits", "completed", "failed", "false_done", "false_alarm"
    assert [right[key] for key in keys] == [3, 3, 1, 0, 0]
    assert [fooled[key] for key in keys] == [2, 2, 1, 1, 1]


@pytest.mark.parametrize(("let_go", "drops"), [(216, 0), (200, 1)])
def test_a_short_fall_onto_the_target_is_no_drop(let_go, drops):
    run = history()
    for row in run.holds[let_go:220]:
        row[1] = False
    assert scoring.count(run, STOVE)["regress_true"] == drops


def test_the_timer_counts_from_the_start_of_the_skill():
    timer, starts = (
        SkillTimer(STOVE, history(fault="").labels(STOVE), 1.2),
        history().skill_log(STOVE),
    )
    assert timer(replace(starts, joints=[[]] * 180), 1) == [1, 0, 0]
    assert timer(replace(starts, joints=[[]] * 190), 1) == [1, 1, 0]


def test_finished_runs_are_reused_only_by_the_same_code(tmp_path, monkeypatch):
    before = contestants.Contest(tmp_path).folder("oracle", PLANS[2])
    assert contestants.Contest(tmp_path).folder("oracle", PLANS[2]) == before
    monkeypatch.setattr(cache, "code_version", lambda *_: "another")
    assert contestants.Contest(tmp_path).folder("oracle", PLANS[2]) != before


def test_seeds_and_tasks_are_lists_and_ranges():
    assert numbers_from("7,900-902") == [7, 900, 901, 902]
    assert len(plans_from("")) == 8
    for text, message in (
        ("9-1", "no list of numbers"),
        ("a", "no list"),
        ("5", "no skills exist"),
    ):
        with pytest.raises(ArgumentTypeError, match=message):
            plans_from(text)


def test_the_benchmark_loads_without_pyarrow_which_refuses_the_simulators_numpy():
    code = "import sys, benchmarks.closed_loop; print('pyarrow' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=example.ROOT, capture_output=True)
    assert done.stdout.strip() == b"False"


def test_a_renderer_that_does_not_load_is_named_with_its_package(tmp_path):
    for name in {"libOSMesa.so.8", ctypes.util.find_library("OSMesa")} - {None}:
        (tmp_path / name).touch()
    hidden = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.simulation.record", tmp_path],
        env=os.environ | {"MUJOCO_GL": "osmesa", "LD_LIBRARY_PATH": hidden},
        cwd=example.ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "apt-get install libosmesa6" in done.stderr

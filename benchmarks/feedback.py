"""How much a student of three clean demonstrations gains from feedback on 20 faulty runs.

Each folder is one that `benchmarks.simulation.record` wrote. The reviewer is simulated: it gives
each run's verdict and marks each advance and regress right or wrong, and corrects no time.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.command import stageguard
from benchmarks.simulation.faults import faults_of
from benchmarks.simulation.plans import Plan, plans_from
from benchmarks.simulation.rig import ROBOT_FILE
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Truth
from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.evaluation.metrics import Counts, count_events, matches
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.labels_file import load_rows
from stageguard_ros.files.spreadsheet import csv_bytes

_DEMONSTRATIONS, _FIELD_RUNS = "00,01,02", 20
_TOLERANCE_S = 1.0
_KINDS = (Kind.ADVANCE, Kind.REGRESS)

Judged = tuple[str, Truth, list[Event]]


def _audit(plan: Plan, folder: Path, model: Path, episodes: str = "") -> Iterator[Judged]:
    rows = load_rows(folder / "labels.csv", plan.task)
    options = ("--model", model, "--episodes", episodes, "--no-explain", "--workers", 1, "--json")
    for episode in json.loads(stageguard("audit", folder, *options))["episodes"]:
        name = str(episode["id"])
        events = [Event(e["time"], Kind(e["kind"]), e["stage"]) for e in episode["transitions"]]
        truth = Truth(plan.task, (row.label for row in rows[str(int(name))]))
        yield name, truth, [event for event in events if event.kind in _KINDS]


def _review(name: str, truth: Truth, events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    yield {"episode": name, "outcome": "failed" if truth.cursor(float("inf")).stage else "success"}
    for event in events:
        states = truth.states(event.stage, event.time_s - _TOLERANCE_S, event.time_s + _TOLERANCE_S)
        mark = "right" if (event.kind is Kind.ADVANCE) in states else "wrong"
        said = {"event": event.kind.value, "stage": event.stage, "time": event.time_s}
        yield {"episode": name, **said, "mark": mark}


def _errors(runs: Sequence[Judged]) -> list[int]:
    """An event at the wrong time counts twice: as one that is unmatched, and one that is missed."""
    counts = Counts()
    for _, truth, events in runs:
        counts.update(count_events(truth, events, _TOLERANCE_S))
    found = [matches(counts, kind) for kind in _KINDS]
    errors = [its[side] - its["hits"] for its in found for side in ("predicted", "true")]
    return [len(runs), sum(errors), *errors, counts["wrong_advances"]]


def measure(plan: Plan, args: argparse.Namespace) -> Iterator[list[object]]:
    demos, field, test = (folder / plan.name for folder in (args.demos, args.field, args.test))
    old, new, outcomes = (
        args.out / f"{plan.name}-{each}" for each in ("old", "new", "outcomes.csv")
    )
    files = ("--task", demos / "task.yaml", "--labels", demos / "labels.csv", "--robot", ROBOT_FILE)
    stageguard(
        "train", demos, "--episodes", _DEMONSTRATIONS, *files, "--seed", args.seed, "--out", old
    )
    faulty = [each.name for each in sorted(field.glob("[0-9]*")) if faults_of(plan, int(each.name))]
    chosen = ",".join(faulty[:_FIELD_RUNS])
    rows = [row for run in _audit(plan, field, old, chosen) for row in _review(*run)]
    write_bytes(outcomes, csv_bytes(("episode", "outcome", "event", "stage", "time", "mark"), rows))
    feedback = ("--init", old, "--outcomes", outcomes, "--seed", args.seed, "--out", new)
    print(stageguard("train", field, "--episodes", chosen, *feedback), file=sys.stderr)
    for title, model in (("before", old), ("after", new)):
        runs = list(_audit(plan, test, model))
        for kind, has_faults in (("faulty", True), ("clean", False)):
            own = [run for run in runs if bool(faults_of(plan, int(run[0]))) == has_faults]
            yield [plan.name, kind, title, *_errors(own)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("demos", "field", "test", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tasks", type=plans_from, default="", help="As in 0,2 or 0-4.")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    heads = ["Task", "Kind", "Student", "Runs", "Errors"]
    heads += [f"{side} {kind.value}" for kind in _KINDS for side in ("Unmatched", "Missed")]
    print(
        markdown(
            [*heads, "Wrong advances"], [r for plan in args.tasks for r in measure(plan, args)]
        )
    )


if __name__ == "__main__":
    main()

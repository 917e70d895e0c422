"""How long after a true completion its `advance` comes, now and in the first release.

Each audits, with its own shipped student, a folder that `benchmarks.simulation.record` wrote.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import release
from benchmarks.simulation.history import History, log_path
from benchmarks.simulation.plans import Plan, plans_from
from benchmarks.simulation.scoring import TOLERANCE_S, without_falls
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Event, Truth
from stageguard_ros.evaluation.markdown import table
from stageguard_ros.evaluation.metrics import Counts, count_events, f1

_LATEST_S = 3.0  # An advance that is later than this belongs to no completion.
_COLUMNS = {
    "median": "Median delay, s",
    "p90": "90th percentile",
    "found": f"Advanced within {_LATEST_S:g} s",
    "wrong": "Wrong advances",
    "f1": "Transition F1",
}


def audited(source: Path, plan: Plan, trials: Path) -> Iterator[tuple[Truth, list[Event]]]:
    with tempfile.TemporaryDirectory() as out:
        given = trials / plan.name, "--task", plan.name, "--out", out, "--json", "--no-explain"
        said = subprocess.check_output(release.stageguard_in(source, "audit", *given))
    for episode in json.loads(said)["episodes"]:
        history = without_falls(History.load(log_path(trials, plan, int(episode["id"]))))
        events = [Event(t["time"], Kind(t["kind"]), t["stage"]) for t in episode["transitions"]]
        yield Truth(plan.task, history.labels(plan.task)), events


def delays_s(truth: Truth, events: Sequence[Event]) -> Iterator[float]:
    for true in (each for each in truth.course if each.kind is Kind.ADVANCE):
        own = (
            e.time_s - true.time_s for e in events if (e.kind, e.stage) == (true.kind, true.stage)
        )
        yield from [each for each in own if -TOLERANCE_S <= each <= _LATEST_S][:1]


def figures(runs: Sequence[tuple[Truth, Sequence[Event]]]) -> dict[str, object]:
    counts = sum((count_events(*run, TOLERANCE_S) for run in runs), Counts())
    delays = [each for run in runs for each in delays_s(*run)]
    return {
        "median": float(np.median(delays)),
        "p90": float(np.percentile(delays, 90)),
        "found": (len(delays), counts["advance_true"]),
        "wrong": (counts["wrong_advances"], counts["advance_predicted"]),
        "f1": f1(counts) or 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path)
    parser.add_argument("--tasks", type=plans_from, default="", help="As in 0,2 or 0-4.")
    args = parser.parse_args()
    with release.checked_out() as released:
        rows = {
            title: figures([run for its in args.tasks for run in audited(source, its, args.trials)])
            for title, source in (("Now", release.ROOT), (f"Commit {release.RELEASE}", released))
        }
    print(table(rows, _COLUMNS, "Monitor"))


if __name__ == "__main__":
    main()

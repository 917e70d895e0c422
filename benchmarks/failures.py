"""What a student of ten clean demonstrations makes of faulty runs: one student for each task.

Both folders are ones that `benchmarks.simulation.record` wrote. A student that is already in
`students` is kept, so an interrupted run resumes.
"""

import argparse
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from benchmarks.command import stageguard
from benchmarks.simulation.causes import cause_table, count_causes
from benchmarks.simulation.faults import CLEAN, Fault
from benchmarks.simulation.history import History, log_path
from benchmarks.simulation.plans import Plan, plans_from
from benchmarks.simulation.rig import ROBOT_FILE
from benchmarks.simulation.scoring import TOLERANCE_S, without_falls
from stageguard_ros.audit.compatibility import rig_for
from stageguard_ros.core.events import Kind
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.markdown import table
from stageguard_ros.evaluation.metrics import Counts, count_events, f1
from stageguard_ros.evaluation.replay import Run, Trace
from stageguard_ros.recordings.catalogue import Entry, find_episodes
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

_NOTICED_S = 1.5
COLUMNS = {
    "wrong": "Wrong advances, to failed attempts",
    "noticed": f"Undone stages noticed within {_NOTICED_S:g} s",
    "needless": "Needless regresses",
    "blind": "Uncovered runs with a `blind`",
    "f1": "Transition F1",
}


def clean_demonstrations(demos: Path) -> tuple[object, ...]:
    """As arguments of `train`."""
    episodes = ",".join(f"{number:02d}" for number in range(CLEAN))
    files = ("--task", demos / "task.yaml", "--labels", demos / "labels.csv", "--robot", ROBOT_FILE)
    return demos, "--episodes", episodes, *files


def count(history: History, plan: Plan, run: Run) -> Counts:
    truth = Truth(plan.task, without_falls(history).labels(plan.task))
    counts = count_events(truth, run.events, TOLERANCE_S)
    regresses = [event for event in run.events if event.kind is Kind.REGRESS]
    for true in (event for event in truth.course if event.kind is Kind.REGRESS):
        lags_s = [each.time_s - true.time_s for each in regresses if each.stage == true.stage]
        counts.update(undone=1, noticed=any(-TOLERANCE_S <= s <= _NOTICED_S for s in lags_s))
    for each in regresses:
        near_s = each.time_s - _NOTICED_S, each.time_s + TOLERANCE_S
        counts["needless_regresses"] += False not in truth.states(each.stage, *near_s)
    if all(name != Fault.COVERED for _, name in history.struck):
        counts.update(uncovered=1, blind=any(each.kind is Kind.BLIND for each in run.events))

    # The operator retries a pick before it can stall, so that gets the cause of a run cut there.
    said = [(each.time_s, each.diagnosis) for each in run.events]
    for attempt in history.attempts:
        if attempt.fault in (Fault.MISS, Fault.WRONG) and (end_s := attempt.end_s):
            last = max(0, int(run.times_s.searchsorted(end_s, "right")) - 1)
            said.append((end_s, run.updates[last].diagnosis))
    return counts + count_causes(history, [(t, each.cause.value) for t, each in said if each])


def free_runs(bundle: Bundle, task: Task, folder: Path) -> Iterator[tuple[Entry, Run]]:
    rig = rig_for(bundle, Robot())
    with closing(BundleStudent(bundle, BackendSettings(threads=1))) as student:
        for entry in find_episodes([folder]).entries:
            stream = rig.watch(entry.episode, RECORDED)
            yield entry, Trace.record(student, task, stream, RECORDED).replay(student.thresholds)


def scored_runs(plan: Plan, trials: Path, bundle: Bundle) -> Iterator[tuple[Run, Counts]]:
    for entry, run in free_runs(bundle, plan.task, trials / plan.name):
        yield run, count(History.load(log_path(trials, plan, int(entry.id))), plan, run)


def figures(counts: Counts) -> dict[str, object]:
    return {
        "wrong": (counts["wrong_advances"], max(counts["failed"], counts["wrong_advances"])),
        "noticed": (counts["noticed"], counts["undone"]),
        "needless": counts["needless_regresses"],
        "blind": (counts["blind"], counts["uncovered"]),
        "f1": f1(counts) or 0.0,
    }


def report(by_task: Mapping[str, Counts]) -> str:
    total = sum(by_task.values(), Counts())
    rows = {name: figures(its) for name, its in {**by_task, "All": total}.items()}
    return f"{table(rows, COLUMNS, 'Task')}\n\n{cause_table(total)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    for name in ("demos", "trials", "students"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tasks", type=plans_from, default="", help="As in 0,2 or 0-4.")
    args, options = parser.parse_known_args()
    by_task = {}
    for plan in args.tasks:
        if not (model := args.students / plan.name).exists():
            demonstrations = clean_demonstrations(args.demos / plan.name)
            stageguard("train", *demonstrations, *options, "--out", model)
        runs = scored_runs(plan, args.trials, Bundle.open(model))
        by_task[plan.name] = sum((counts for _, counts in runs), Counts())
    print(report(by_task))


if __name__ == "__main__":
    main()

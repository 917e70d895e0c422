"""Run LIBERO tasks under each switcher, clean and with faults. Finished runs are kept and reused.

The last line of the output holds the success rates as JSON.
"""

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from benchmarks.simulation import faults, loop, scoring, tables
from benchmarks.simulation.contestants import NAMES, Contest
from benchmarks.simulation.history import History
from benchmarks.simulation.plans import Plan, numbers_from, plans_from
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.evaluation.metrics import Counts
from stageguard_ros.runtime.bundle import Bundle

CONDITIONS = ("clean", "faulty")


@dataclass(frozen=True)
class Run:
    plan: Plan
    switcher: str
    condition: str
    seed: int
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / self.plan.name / f"{self.condition}-{self.seed}.json"


def perform(contest: Contest, runs: Sequence[Run]) -> None:
    """All of one task, since its scene is slow to load."""
    from benchmarks.simulation.scene import Scene
    from benchmarks.simulation.world import World

    plan, names = runs[0].plan, dict.fromkeys(run.switcher for run in runs)
    scene = Scene(plan.number, renders="student" in names)
    makers = {name: contest.maker(name, plan, scene) for name in names}
    for run in runs:
        performed = plan.reversed() if plan.any_order and run.seed % 2 else plan
        injections = faults.tested(performed, run.seed) if run.condition == "faulty" else []
        done = performed.parts[0] if contest.already_done else ()
        world = World(scene, plan, [loop.TEST_STREAM, run.seed], injections, done)
        switcher = makers[run.switcher]()
        history = loop.run(world, switcher, lambda _: contest.latency_s, performed=performed)
        history.save(run.path)
        outcome = "succeeded" if history.succeeded else "failed"
        print(
            plan.name, run.condition, run.seed, run.switcher, outcome, file=sys.stderr, flush=True
        )
    scene.close()


def report(runs: Sequence[Run]) -> None:
    results: dict[tables.Group, Counts] = defaultdict(Counter)
    for run in runs:
        group = tables.Group(run.condition, run.switcher, f"{run.plan.number} {run.plan.name}")
        results[group].update(scoring.count(History.load(run.path), run.plan.task))
    print(*tables.tables(results), sep="\n\n", end="\n\n")
    rates: dict[str, dict[str, float]] = defaultdict(dict)
    for group in results:
        counts = tables.total(results, condition=group.condition, switcher=group.switcher)
        rates[group.condition][group.switcher] = round(counts["succeeded"] / counts["runs"], 4)
    print(json.dumps(rates))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=numbers_from, default="900-904")
    parser.add_argument("--tasks", type=plans_from, default="", help="As in 0,2. Default: all")
    parser.add_argument("--switchers", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--jobs", type=int, default=min(4, os.cpu_count() or 1))
    parser.add_argument("--out", type=Path, default=Path("out/closed-loop"))
    for item in fields(Contest)[1:]:
        flag = f"--{item.name.replace('_', '-')}"
        if item.default is False:
            parser.add_argument(flag, action="store_true")
        else:
            parser.add_argument(flag, type=type(item.default), default=item.default)
    args = parser.parse_args()
    args.tasks = [replace(plan, any_order=args.any_order) for plan in args.tasks]
    return args


def main() -> None:
    args = parse()
    contest = Contest(**{item.name: getattr(args, item.name) for item in fields(Contest)})
    if "student" in args.switchers:
        for model in {contest.student(plan) for plan in args.tasks}:
            Bundle.open(model)
    folders = {its: contest.folder(*its) for its in product(args.switchers, args.tasks)}
    runs = [
        Run(plan, name, condition, seed, folders[name, plan])
        for plan, condition, name, seed in product(
            args.tasks, args.conditions, args.switchers, args.seeds
        )
    ]
    missing = [[r for r in runs if r.plan is plan and not r.path.exists()] for plan in args.tasks]
    with ProcessPoolExecutor(max(1, args.jobs), get_context("spawn")) as pool:
        for job in [pool.submit(perform, contest, its) for its in missing if its]:
            job.result()
    report(runs)


if __name__ == "__main__":
    try:
        main()
    except StageGuardError as error:
        sys.exit(f"error: {error}")

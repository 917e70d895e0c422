"""Whether a student that learns a large teacher's explanations judges faulty runs better.

`demos` and `trials` are folders that `benchmarks.simulation.record` wrote for the stove. A student
that is already in `students` is kept, so an interrupted run resumes.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import failures
from benchmarks.command import stageguard
from benchmarks.simulation.plans import plans_from
from stageguard_ros.core.events import Kind
from stageguard_ros.core.explanations import STUDENT, explain, wording_of
from stageguard_ros.evaluation.markdown import RUNS, table
from stageguard_ros.evaluation.metrics import Counts, count_verdict, verdict_figures
from stageguard_ros.evaluation.replay import Run
from stageguard_ros.files.outcomes_file import load_outcomes
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer

_MODES, _SEEDS = ("teacher", "own", "none"), range(3)
_REPLIES = Path(__file__).with_name("teacher_replies")
_WORDED_EVERY = 4  # Of the runs, since the words take a pass for each token.
_WORDS = {"words": "Words that bear out the event"}


@dataclass(frozen=True)
class _Study:
    """`demonstrations` are arguments for `distill` and `train` alike."""

    name: str
    demonstrations: Sequence[object]
    scored_runs: Callable[[Bundle], Iterable[tuple[Run, Counts]]]
    figures: Callable[[Counts], Mapping[str, object]]
    columns: Mapping[str, str]

    def report(self, students: Path) -> str:
        taught, rows = students / f"{self.name}-taught", {}
        replies = "--import-replies", _REPLIES / f"{self.name}.jsonl"
        stageguard("distill", *self.demonstrations, *replies, "--out", taught)
        for mode in _MODES:
            by_seed = [self._measure(students, taught, mode, seed) for seed in _SEEDS]
            names = [*(f"`{mode}`, seed {seed}" for seed in _SEEDS), f"`{mode}`"]
            for name, its in zip(names, [*by_seed, sum(by_seed, Counts())], strict=True):
                rows[name] = {**self.figures(its), "words": (its["borne_out"], its["worded"])}
        return table(rows, {**self.columns, **_WORDS}, self.name)

    def _measure(self, students: Path, taught: Path, mode: str, seed: int) -> Counts:
        if not (model := students / f"{self.name}-{mode}-{seed}").exists():
            options = "--distilled", taught, "--explanations", mode, "--seed", seed
            stageguard("train", *self.demonstrations, *options, "--out", model)
        bundle, counts = Bundle.open(model), Counts()
        explainer = Explainer(bundle, BackendSettings(threads=1))
        for number, (run, its) in enumerate(self.scored_runs(bundle)):
            counts.update(its)
            if bundle.manifest.wording and number % _WORDED_EVERY == 0:
                counts.update(_count_words(bundle, explainer, run))
        return counts


def _count_words(bundle: Bundle, explainer: Explainer, run: Run) -> Counts:
    task, counts = bundle.task(""), Counts()
    for update in run.updates:
        for event in (e for e in update.transitions if e.kind in (Kind.ADVANCE, Kind.REGRESS)):
            assert update.prediction
            assert update.prediction.view
            words = explainer.generate(update.prediction.view, wording_of(event, task))
            counts.update(worded=1, borne_out=explain(event, task, words).source == STUDENT)
    return counts


def _rollouts(franka: Path, bundle: Bundle) -> Iterator[tuple[Run, Counts]]:
    task = bundle.task("")
    outcomes = load_outcomes(franka / "outcomes.csv", task).runs
    for entry, run in failures.free_runs(bundle, task, franka / "rollouts"):
        if outcome := entry.look_up(outcomes):
            yield run, count_verdict(outcome, run.statuses, run.events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("franka", "demos", "trials", "students"):
        parser.add_argument(name, type=Path)
    args, (stove,) = parser.parse_args(), plans_from("2")
    files = "--task", args.franka / "task.yaml", "--labels", args.franka / "labels.csv"
    real = (args.franka / "demos", *files), partial(_rollouts, args.franka), verdict_figures, RUNS
    simulated = (
        failures.clean_demonstrations(args.demos / stove.name),
        partial(failures.scored_runs, stove, args.trials),
        failures.figures,
        failures.COLUMNS,
    )
    for study in (_Study("franka_bin", *real), _Study(stove.name, *simulated)):
        print(study.report(args.students), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

"""Score a bundle on held-out recordings, beside two baselines fitted on its training recordings."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.baselines import JointsOnly, elapsed_time
from stageguard_ros.audit.metrics import Matches, Timed, match, wilson_interval
from stageguard_ros.core.events import Kind
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.student import Student
from stageguard_ros.files.labels_file import load_labels
from stageguard_ros.learning.sources import Source, gather
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

Method = Callable[[Source], Sequence[Timed]]


def sources(bundle: Bundle, folder: Path, episodes: str) -> tuple[Source, ...]:
    truths = load_labels(folder / "labels.csv", bundle.task())
    entries = find_episodes([folder], episodes).entries
    return gather(entries, bundle.task(), truths, bundle.manifest.robot).sources


def monitored(student: Student, bundle: Bundle) -> Method:
    def run(source: Source) -> Sequence[Timed]:
        monitor = Monitor(student, bundle.task(), robot=bundle.robot(Robot()))
        monitor.start_episode(origin_ns=0)
        updates = monitor.run(source.entry.episode.samples(source.selection))
        return [transition for update in updates for transition in update.transitions]

    return run


def row(name: str, method: Method, test: Sequence[Source], tolerance_s: float) -> str:
    advances, regresses = Matches(), Matches()
    for source in test:
        found, true = method(source), source.truth.transitions
        advances += match(found, true, Kind.ADVANCE, tolerance_s)
        regresses += match(found, true, Kind.REGRESS, 1.0)
    low, high = wilson_interval(advances.hits, advances.true)
    return (
        f"| {name} | {advances.f1:.3f} | {advances.hits}/{advances.true} ({low:.2f} to {high:.2f}) "
        f"| {advances.predicted - advances.hits} | {regresses.hits}/{regresses.true} "
        f"| {regresses.predicted - regresses.hits} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="A folder of recordings, with labels.csv.")
    parser.add_argument("test", type=Path, help="Likewise.")
    parser.add_argument("--train-episodes", default="")
    parser.add_argument("--test-episodes", default="")
    parser.add_argument("--model", default="")
    parser.add_argument("--tolerance-s", type=float, required=True)
    args = parser.parse_args()
    bundle = Bundle.open(args.model)
    train = sources(bundle, args.train, args.train_episodes)
    test = sources(bundle, args.test, args.test_episodes)
    methods: dict[str, Method] = {
        "Student": monitored(BundleStudent(bundle), bundle),
        "Joints only": monitored(JointsOnly(bundle, train), bundle),
        "Elapsed time": lambda _: elapsed_time(train),
    }
    print("| Model | Transition F1 | Advances found | Others | Regresses found | Others |")
    print("|---|---|---|---|---|---|")
    for name, method in methods.items():
        print(row(name, method, test, args.tolerance_s), flush=True)


if __name__ == "__main__":
    main()

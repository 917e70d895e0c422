"""Score a bundle on held-out recordings, beside two baselines fitted on its training recordings."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.labelled import labelled
from stageguard_ros.evaluation.baselines.imageless import JointRun
from stageguard_ros.evaluation.markdown import share
from stageguard_ros.evaluation.scorecard import as_table, compare
from stageguard_ros.labelling.signals import read_signals
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.export.old_evaluation import Evaluation, record_traces, word_events


def joint_runs(data: LabelledData) -> list[JointRun]:
    runs = []
    for source in data.sources:
        signals = read_signals(data.rig, source.entry.episode)
        joints = np.array([*signals.joints.values()], np.float32).T
        runs.append(JointRun(source.truth, signals.times_s, joints))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="A folder of recordings, with labels.csv.")
    parser.add_argument("test", type=Path, help="Likewise.")
    parser.add_argument("--train-episodes", default="")
    parser.add_argument("--test-episodes", default="")
    parser.add_argument("--model", default="")
    parser.add_argument("--tolerance-s", type=float, required=True)
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()
    bundle, backend = Bundle.open(args.model), BackendSettings(threads=args.threads)
    student = BundleStudent(bundle, backend)
    runs = joint_runs(labelled(bundle, args.train, args.train_episodes))
    traces = record_traces(student, labelled(bundle, args.test, args.test_episodes))
    result = Evaluation(
        traces,
        compare(traces, student.thresholds, runs, student.spec, args.tolerance_s),
        word_events(Explainer(bundle, backend), traces, student.thresholds),
    )
    print(as_table(result.scores))
    print(f"Abstained: {share(*result.abstentions)}")
    if bundle.manifest.wording:
        agreed = sum(wording.agrees for wording in result.wordings)
        print(f"Explanations that bear out the event: {share(agreed, len(result.wordings))}")
        for wording, count in Counter(result.wordings).most_common():
            print(f"{count:4} x {wording.kind.value} {wording.stage}: {wording.text}")


if __name__ == "__main__":
    main()

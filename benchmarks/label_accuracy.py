"""How near the proposed boundaries come to known ones, by rule and from a few labelled runs."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from stageguard_ros.cli.options import find_catalogue
from stageguard_ros.core.plan.labels import Label, Outcome
from stageguard_ros.evaluation.markdown import markdown, share
from stageguard_ros.files.labels_file import LabelRow
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.labelling.review import review
from stageguard_ros.recordings.labels.source import LabelSource

_WITHIN_S, _FAILURE_WITHIN_S = 1.0, 2.0
_COLUMNS = {
    "Boundaries within 1 s": ("found", "true"),
    "Right ones flagged": ("right_flagged", "right"),
    "Wrong ones flagged": ("wrong_flagged", "wrong"),
    "Failed attempts found": ("failed_found", "failed_true"),
    "Proposed failures that are true": ("failed_right", "failed_said"),
}


def _near(label: Label, others: Sequence[Label], within_s: float) -> bool:
    same = (each for each in others if (each.stage, each.outcome) == (label.stage, label.outcome))
    return any(abs(each.end_s - label.end_s) <= within_s + 1e-6 for each in same)


def count(
    proposed: Mapping[str, Sequence[LabelRow]], true: Mapping[str, Sequence[Label]]
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, rows in proposed.items():
        said = [row.label for row in rows]
        for label in true[name]:
            if label.outcome is Outcome.DONE:
                counts.update(true=1, found=_near(label, said, _WITHIN_S))
            elif label.outcome is Outcome.FAILED:
                counts.update(failed_true=1, failed_found=_near(label, said, _FAILURE_WITHIN_S))
        for row in rows:
            if row.label.outcome is Outcome.DONE:
                kind = "right" if _near(row.label, true[name], _WITHIN_S) else "wrong"
                counts.update({kind: 1, f"{kind}_flagged": int(bool(row.doubt))})
            elif row.label.outcome is Outcome.FAILED:
                counts.update(
                    failed_said=1, failed_right=_near(row.label, true[name], _FAILURE_WITHIN_S)
                )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    for name in ("--task", "--labels"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--robot", type=Path)
    parser.add_argument("--choices", type=int, default=5, help="Sets of labelled runs to try.")
    args = parser.parse_args()
    task, entries = load_task(args.task), find_catalogue([args.recordings], "").entries
    known = LabelSource(str(args.labels), task, warn=False)
    reviews, proposer = review(entries, task, load_robot(args.robot), (), known)
    true, table = {each.id: [row.label for row in each.rows] for each in reviews}, []
    for size in (0, 1, 3):
        counts: Counter[str] = Counter()
        for choice in range(args.choices if size else 1):
            given = [reviews[(choice * size + n) % len(reviews)] for n in range(size)]
            counts += count(proposer({each.id: each.rows for each in given}), true)
        table.append(
            [size or "None, by rule", *(share(counts[a], counts[b]) for a, b in _COLUMNS.values())]
        )
    print(markdown(["Labelled runs", *_COLUMNS], table))


if __name__ == "__main__":
    main()

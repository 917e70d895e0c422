"""Propose stage labels from the robot's own signals, with a page on which to correct them."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.labels_file import LABELS_VERSION, write_labels
from stageguard_ros.files.yaml_files import load_robot, load_task

if TYPE_CHECKING:
    from stageguard_ros.labelling.page import Review

_DOUBTS_LISTED = 15


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    add = parser.add_argument
    add("--task", type=Path, required=True, help="The task file.")
    add("--out", type=Path, default="labels.csv", help="Default: labels.csv, with a page beside it")
    add("--labels", help=f"{options.LABELS_HELP} They are kept, and only the rest is proposed.")
    add("--overwrite", action="store_true", help="Replace --out and its page.")
    options.add_gripper(parser)
    options.add_robot(parser)
    options.add_json(parser)


def run(args: Namespace) -> int:
    from stageguard_ros.labelling.page import label_page
    from stageguard_ros.labelling.review import review
    from stageguard_ros.recordings.labels.source import LabelSource

    task, robot = load_task(args.task), load_robot(args.robot)
    if args.out.suffix.lower() != ".csv":
        raise StageGuardError(f"--out is {args.out}; name a file that ends in .csv")
    page = args.out.with_suffix(".html")
    if not args.overwrite and (taken := [path for path in (args.out, page) if path.exists()]):
        raise StageGuardError(
            f"{taken[0]} exists and may hold corrections; choose another --out, or add --overwrite"
        )
    known = args.labels and LabelSource(args.labels, task)
    entries = options.catalogue_from(args).entries
    reviews = review(entries, task, robot, args.gripper, known)
    others = known.rows_apart_from(entries) if known else {}
    write_labels(args.out, {each.id: each.rows for each in reviews} | others)
    write_bytes(page, label_page(task, reviews, others, args.out.name))
    text = f"{_as_text(reviews)}\nWrote {args.out}. Check it in {page}"
    print(_as_json(reviews) if args.json else text)
    return 0


def _as_json(reviews: list[Review]) -> str:
    episodes = [
        {
            "id": each.id,
            "labels": [row.cells(each.id) for row in each.rows],
            "units": [asdict(unit) for unit in each.units],
        }
        for each in reviews
    ]
    return json.dumps({"version": LABELS_VERSION, "episodes": episodes})


def _as_text(reviews: list[Review]) -> str:
    rows = [(each.id, row) for each in reviews for row in each.rows]
    doubts = [
        f"{name}, {r.label.stage} at {r.label.end_s:.1f} s: {r.doubt}"
        for name, r in rows
        if r.doubt
    ]
    total = f"{len(rows)} boundaries in {len(reviews)} episodes, {len(doubts)} of them doubtful."
    return "\n".join([*doubts[:_DOUBTS_LISTED], total])

"""Propose stage labels by rule, by example or by a monitor, with a page to correct them on."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import atomic_file
from stageguard_ros.files.labels_file import LABELS_VERSION, load_rows, write_labels
from stageguard_ros.files.text import legible, legible_data
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.runtime.bundle import Bundle

if TYPE_CHECKING:
    from stageguard_ros.core.plan.task import Task
    from stageguard_ros.labelling.proposals.proposers import Proposer, Rows
    from stageguard_ros.labelling.review import Review

_DOUBTS_LISTED = 15


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    add = parser.add_argument
    add("--task", type=Path, help="The task file, or with --model, a task that it knows.")
    add("--model", type=Path, help="A bundle, whose events are proposed.")
    add("--out", type=Path, default="labels.csv", help="Default: labels.csv, with a page beside it")
    add(
        "--labels", help=f"{options.LABELS_HELP} They are kept, and the rest is proposed from them."
    )
    add("--overwrite", action="store_true", help="Replace --out and its page.")
    add("--serve", action="store_true", help="Serve the page here, and save straight to --out.")
    add("--port", type=int, default=0, help="For --serve. Default: any free one")
    options.add_gripper(parser)
    options.add_robot(parser)
    options.add_json(parser)


def run(args: Namespace) -> int:
    if args.out.suffix.lower() != ".csv":
        raise StageGuardError(f"--out is {args.out}; name a file that ends in .csv")
    if args.port and not args.serve:
        raise StageGuardError("--port is for a served page; add --serve")
    if not (args.task or args.model):
        raise StageGuardError("the stages are unknown; give --task, or --model")
    task = Bundle.find(args.model).task(args.task or "") if args.model else load_task(args.task)
    (_serve if args.serve else _write)(args, task)
    return 0


def _read(args: Namespace, task: Task) -> tuple[list[Review], Rows, Proposer]:
    """The episodes, the rows that --labels has for other episodes, and what proposes the rest."""
    from stageguard_ros.labelling.review import review
    from stageguard_ros.recordings.labels.source import LabelSource

    robot, entries = load_robot(args.robot), options.catalogue_from(args).entries
    known = args.labels and LabelSource(args.labels, task, entries)
    bundle = args.model and Bundle.open(args.model)
    reviews, proposer = review(entries, task, robot, args.gripper, known, bundle)
    return reviews, known.rows_apart_from(entries) if known else {}, proposer


def _write(args: Namespace, task: Task) -> None:
    from stageguard_ros.labelling.page import label_page
    from stageguard_ros.labelling.review import file_rows, with_proposals

    page = args.out.with_suffix(".html")
    if not args.overwrite and (taken := [path for path in (args.out, page) if path.exists()]):
        raise StageGuardError(
            f"{taken[0]} exists and may hold corrections; "
            "add --serve to go on from it, choose another --out, or add --overwrite"
        )
    reviews, others, proposer = _read(args, task)
    reviews = with_proposals(reviews, proposer)
    # Both or neither: if a full disk left one, the rerun would take it for a person's work.
    with atomic_file(page) as draft:
        draft.write_bytes(label_page(task, reviews, others, args.out))
        write_labels(args.out, file_rows(reviews, others))
    text = f"{_as_text(reviews)}\nWrote {args.out}. Check it in {page}"
    print(_as_json(reviews) if args.json else legible(text))


def _serve(args: Namespace, task: Task) -> None:
    from stageguard_ros.labelling.server import LabelServer
    from stageguard_ros.labelling.working_file import WorkingFile

    if args.out.exists() and not args.overwrite:
        load_rows(args.out, task)  # A faulty file, like a port in use, fails before the slow work.
    with LabelServer(args.port) as server:
        reviews, others, proposer = _read(args, task)
        file = WorkingFile(args.out, task, reviews, others)
        file.start(proposer, resume=not args.overwrite)
        text = f"{_as_text(file.reviews)}\nCheck {args.out} at {server.url} (Ctrl-C ends this)"
        with suppress(KeyboardInterrupt):
            print(
                _as_json(file.reviews, url=server.url) if args.json else legible(text), flush=True
            )
            server.serve(file, proposer)


def _as_json(reviews: list[Review], **more: str) -> str:
    episodes = [
        {
            "id": each.id,
            "labels": [row.cells(each.id) for row in each.rows],
            "units": [asdict(unit) for unit in each.units],
        }
        for each in reviews
    ]
    return json.dumps(legible_data({"version": LABELS_VERSION, "episodes": episodes, **more}))


def _as_text(reviews: list[Review]) -> str:
    rows = [(each.id, row) for each in reviews for row in each.rows]
    doubts = [
        f"{name}, {r.label.stage} at {r.label.end_s:.1f} s: {r.doubt}"
        for name, r in rows
        if r.doubt
    ]
    total = f"{len(rows)} boundaries in {len(reviews)} episodes, {len(doubts)} of them doubtful."
    return "\n".join([*doubts[:_DOUBTS_LISTED], total])

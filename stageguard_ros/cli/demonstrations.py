"""The options that name labelled demonstrations, which `distill` and `train` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.yaml_files import load_robot, load_task

if TYPE_CHECKING:
    from stageguard_ros.learning.sources import TrainingData


def add_demonstrations(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    parser.add_argument(
        "--task",
        type=Path,
        action="append",
        required=True,
        help="The task file. For several tasks, give one for each path of recordings, in order.",
    )
    parser.add_argument(
        "--labels", action="append", required=True, help=f"{options.LABELS_HELP} One for each task."
    )
    options.add_robot(parser)
    parser.add_argument("--no-joints", action="store_true", help="Use the cameras alone.")


def demonstrations_from(args: Namespace) -> TrainingData:
    from stageguard_ros.learning.sources import Source, gather
    from stageguard_ros.recordings.labels.source import LabelSource

    groups = [args.recordings] if len(args.task) == 1 else [[path] for path in args.recordings]
    if not len(groups) == len(args.task) == len(args.labels):
        raise StageGuardError(
            f"there are {len(args.recordings)} paths of recordings, {len(args.task)} --task and "
            f"{len(args.labels)} --labels; give one of each for every task"
        )
    robot, sources = load_robot(args.robot), []
    for paths, task, name in zip(groups, args.task, args.labels, strict=True):
        labels = LabelSource(name, load_task(task))
        entries = options.catalogue_from(args, paths).entries
        sources += [Source(entry, labels.require(entry)) for entry in entries]
    return gather(sources, robot, use_joints=not args.no_joints)

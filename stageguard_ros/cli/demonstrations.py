"""The options that name labelled demonstrations, which several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import NO_OVERRIDES, Overrides
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.yaml_files import load_robot, load_task

if TYPE_CHECKING:
    from stageguard_ros.recordings.labelled import LabelledData, Source


def add_demonstrations(parser: ArgumentParser, required: bool = True) -> None:
    options.add_recordings(parser)
    add = partial(parser.add_argument, action="append", required=required)
    add("--task", type=Path, help="The task file. For several, one for each path, in order.")
    add("--labels", help=f"{options.LABELS_HELP} One for each task.")
    options.add_robot(parser)
    parser.add_argument("--no-joints", action="store_true", help="Use the cameras alone.")


def demonstrations_from(args: Namespace) -> LabelledData:
    from stageguard_ros.recordings.labelled import gather
    from stageguard_ros.recordings.rig import Rig

    tasks, robot = [load_task(path) for path in args.task], load_robot(args.robot)
    sources = labelled_sources(
        args.recordings, args.episodes, tasks, args.labels, overrides=robot.recordings
    )
    return gather(sources, Rig.of(sources[0].entry, robot, use_joints=not args.no_joints))


def labelled_sources(
    recordings: Sequence[Path],
    episodes: str,
    tasks: Sequence[Task],
    labels: Sequence[str],
    outcomes: Sequence[Path] = (),
    feedback: bool = False,
    overrides: Overrides = NO_OVERRIDES,
) -> list[Source]:
    """As `feedback`, outcomes may be marked events alone, and need not cover every run."""
    from stageguard_ros.recordings.labelled import find_sources

    groups = [recordings] if len(tasks) == 1 else [[path] for path in recordings]
    if {len(groups), len(labels) or len(outcomes), len(outcomes) or len(labels)} != {len(tasks)}:
        raise StageGuardError(
            f"there are {len(recordings)} paths of recordings, {len(tasks)} --task, {len(labels)} "
            f"--labels{f' and {len(outcomes)} --outcomes' * bool(outcomes)}; "
            "give one of each for every task"
        )
    sources = []
    for paths, task, name, outcome in zip_longest(groups, tasks, labels, outcomes):
        entries = options.find_catalogue(paths, episodes, overrides).entries
        sources += find_sources(entries, task, name, outcome, not (feedback and outcome), feedback)
    return sources

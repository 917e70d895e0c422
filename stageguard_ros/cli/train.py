"""Train a student on labelled demonstrations, and write it as a bundle."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.core.errors import listing
from stageguard_ros.files.labels_file import load_labels
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.learning.settings import TrainSettings

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    parser.add_argument("--task", type=Path, required=True, help="The task file.")
    parser.add_argument("--labels", type=Path, required=True, help="The labels file.")
    parser.add_argument("--out", type=Path, required=True, help="The bundle folder to write.")
    options.add_robot(parser)
    parser.add_argument("--no-joints", action="store_true", help="Learn from the cameras alone.")
    options.add_settings(parser, TrainSettings, "student")


def run(args: Namespace) -> int:
    settings, task = options.settings_from(args, TrainSettings), load_task(args.task)
    truths, robot = load_labels(args.labels, task), load_robot(args.robot)
    from stageguard_ros.learning.sources import gather

    data = gather(
        options.catalogue_from(args).entries, task, truths, robot, use_joints=not args.no_joints
    )
    from stageguard_ros.learning.train import train  # After the checks, as torch is slow to load.

    _log.info("Cameras: %s. Joints: %s.", listing(data.cameras), listing(data.joints))
    train(data, args.out, settings)
    print(f"Wrote {args.out}")
    return 0

"""Train a student on labelled demonstrations, and write it as a bundle."""

import logging
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import add_demonstrations, demonstrations_from
from stageguard_ros.core.errors import listing
from stageguard_ros.training.settings import TrainSettings

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    add_demonstrations(parser)
    add = partial(parser.add_argument, type=Path)
    add("--out", required=True, help="The bundle folder to write.")
    add("--distilled", action="append", help="What `distill` wrote. Default: the built-in teacher")
    add("--questions", help="A file written by `qa build`, to learn as well.")
    options.add_settings(parser, TrainSettings, "student")


def run(args: Namespace) -> int:
    from stageguard_ros.training.data.qa_examples import QuestionSet
    from stageguard_ros.training.distillation.rationales import read_rationales

    settings, data = options.settings_from(args, TrainSettings), demonstrations_from(args)
    rationales = args.distilled and [r for path in args.distilled for r in read_rationales(path)]
    questions = args.questions and QuestionSet.read(args.questions, data.rig.cameras)
    from stageguard_ros.training.trainer import train  # After the checks, as torch is slow to load.

    _log.info("Cameras: %s. Joints: %s.", listing(data.rig.cameras), listing(data.rig.joints))
    if figures := train(data, args.out, settings, rationales, questions):
        print(f"{figures}\n\nWrote {args.out}")
    return 0

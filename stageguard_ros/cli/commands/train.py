"""Train a student on demonstrations, or improve one from feedback, and write it as a bundle."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import add_demonstrations, labelled_sources
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.files.atomic import writing
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.training.settings import PRESETS, TrainSettings, from_preset

if TYPE_CHECKING:
    from stageguard_ros.recordings.labelled import LabelledData

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    add_demonstrations(parser, required=False)
    add = partial(parser.add_argument, type=Path)
    add("--out", required=True, help="The bundle folder to write.")
    add("--init", help="A bundle to improve. It is left as it is.")
    add("--outcomes", action="append", help="Feedback on runs that have no labels, for each task.")
    add("--distilled", action="append", help="What `distill` wrote. Default: the built-in teacher")
    add("--questions", help="A file written by `qa build`, to learn as well.")
    text = "A named set of the settings below, which override it."
    parser.add_argument("--preset", choices=PRESETS, default="default", help=text)
    options.add_settings(parser, TrainSettings, "student", only_given=True)


def run(args: Namespace) -> int:
    from stageguard_ros.training import improvement
    from stageguard_ros.training.data.qa_examples import QuestionSet
    from stageguard_ros.training.distillation.rationales import read_rationales

    given, old = options.given_settings(args, TrainSettings), args.init and Bundle.find(args.init)
    if old:
        improvement.check_apart(old, args.out)
        given |= improvement.shape_of(old, given)
    data = _data(args, old)
    cameras = len(data.rig.cameras)
    settings = from_preset(args.preset, given, data.tasks, bool(args.questions), cameras)
    rationales = args.distilled and [r for path in args.distilled for r in read_rationales(path)]
    questions = args.questions and QuestionSet.read(args.questions, data.rig.cameras)
    aside = []
    if old:
        improvement.warn_of_losses(old, data, bool(questions))
        old, aside = Bundle.open(args.init), improvement.set_aside(old, data, settings.held_out)
    from stageguard_ros.training.trainer import Trainer  # After the checks: torch is slow to load.

    _log.info("Cameras: %s. Joints: %s.", listing(data.rig.cameras), listing(data.rig.joints))
    trainer = Trainer(data.without(aside), settings, rationales, questions, old)
    with writing(args.out):  # Its working folder is beside it, on the same disk.
        figures = trainer.train(args.out)
    if figures:
        print(figures, end="\n\n", flush=True)
        if old:
            runs, new = replace(data, sources=tuple(aside)), Bundle.open(args.out)
            print(improvement.compare(old, new, runs, settings.tolerance_s), end="\n\n")
        print(f"Wrote {args.out}")
    return 0


def _data(args: Namespace, old: Bundle | None) -> LabelledData:
    from stageguard_ros.audit.compatibility import rig_for
    from stageguard_ros.recordings.labelled import check_completed, gather
    from stageguard_ros.recordings.rig import Rig

    labels, outcomes, robot = args.labels or (), args.outcomes or (), load_robot(args.robot)
    if not (old or (args.task and labels)):
        raise StageGuardError("a new student needs --task and --labels; give both, or --init")
    if not (labels or outcomes):
        raise StageGuardError("there is nothing new to learn from; give --labels or --outcomes")
    if old and args.no_joints and old.manifest.inputs.joints:
        raise StageGuardError("the bundle of --init reads joints; leave out --no-joints or --init")
    tasks = [old.task(each) for each in args.task or [""]] if old else [*map(load_task, args.task)]
    sources = labelled_sources(
        args.recordings,
        args.episodes,
        tasks,
        labels,
        outcomes,
        feedback=True,
        overrides=robot.recordings,
    )
    rig = rig_for(old, robot) if old else Rig.of(sources[0].entry, robot, not args.no_joints)
    data = gather(sources, rig)
    if not old:  # Feedback corrects a student, so the labels alone must make one.
        check_completed(data, [source for source in sources if source.truth.labels])
    return data

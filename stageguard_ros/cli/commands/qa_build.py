"""Turn recordings into multiple-choice questions, in the twelve families of RoboProcessBench."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import labelled_sources
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.files.json_lines import write_lines
from stageguard_ros.files.yaml_files import load_robot, load_task
from stageguard_ros.qa.settings import BuildSettings

if TYPE_CHECKING:
    from stageguard_ros.labelling.signals import Series
    from stageguard_ros.qa.building import Recording
    from stageguard_ros.qa.footage import Footage


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    add = parser.add_argument
    add("--task", type=Path, action="append", default=[], help="For several, one for each path.")
    add("--labels", action="append", default=[], help=f"{options.LABELS_HELP} One for each task.")
    options.add_robot(parser)
    options.add_gripper(parser)
    add("--no-joints", action="store_true", help="Use the cameras alone.")
    add("--out", type=Path, required=True, help="The JSONL file. Its frames go beside it.")
    add("--chat", action="store_true", help="Also write the training split as chats to tune on.")
    options.add_json(parser)
    hand = parser.add_mutually_exclusive_group().add_argument
    hand("--hand", help="A PoseStamped topic, or a column that starts with the hand's x, y and z.")
    hand("--urdf", type=Path, help="Or the robot's URDF, to work the hand's position out.")
    add("--hand-link", default="", help="The hand in that URDF. Default: its only tip")
    options.add_settings(parser, BuildSettings, "sampling")


def run(args: Namespace) -> int:
    from stageguard_ros.qa.building import build
    from stageguard_ros.qa.records import TEST, TRAIN, as_chat
    from stageguard_ros.recordings.rig import Rig

    settings, find_hand = options.settings_from(args, BuildSettings), _hand_finder(args)
    recordings = _recordings(args)
    rig = Rig.of(recordings[0].entry, load_robot(args.robot), not args.no_joints)
    records, yields = build(recordings, rig, args.gripper, find_hand, settings, args.out)
    written = [args.out]
    if args.chat:
        written.append(args.out.with_suffix(".chat.jsonl"))
        write_lines(written[-1], (as_chat(each) for each in records if each.split == TRAIN))
    held_out = list(dict.fromkeys(each.recording_id for each in records if each.split == TEST))
    if args.json:
        print(
            json.dumps({"families": {k: vars(v) for k, v in yields.items()}, "held_out": held_out})
        )
        return 0
    rows = [[code, its.kept[TRAIN], its.kept[TEST], its.note] for code, its in yields.items()]
    print(markdown(["Family", "Train", "Test", "Dropped as ambiguous"], rows))
    print(f"\nHeld out: {listing(held_out, 40)}\nWrote {' and '.join(map(str, written))}")
    return 0


def _recordings(args: Namespace) -> list[Recording]:
    from stageguard_ros.qa.building import Recording

    tasks = [load_task(path) for path in args.task]
    if args.labels or len(tasks) > 1:
        overrides = load_robot(args.robot).recordings
        sources = labelled_sources(
            args.recordings, args.episodes, tasks, args.labels, overrides=overrides
        )
        recordings = [Recording(s.truth.task.name, s.entry, s.truth) for s in sources]
    else:
        name = tasks[0].name if tasks else args.recordings[0].resolve().name
        recordings = [Recording(name, each, None) for each in options.catalogue_from(args).entries]
    if len({each.id for each in recordings}) < len(recordings):
        raise StageGuardError("two recordings have one task and name; give each task its own name")
    return recordings


def _hand_finder(args: Namespace) -> Callable[[Footage], Series | None]:
    from stageguard_ros.qa.hand import Kinematics, recorded_hand

    if args.urdf:
        kinematics = Kinematics(args.urdf, args.hand_link)
        return lambda footage: kinematics.hand(footage.signals)
    if args.hand_link:
        raise StageGuardError("--hand-link names a link of a URDF; give --urdf too")
    if args.hand:
        return lambda footage: recorded_hand(footage.episode, args.hand, footage.signals.times_s)
    return lambda _: None

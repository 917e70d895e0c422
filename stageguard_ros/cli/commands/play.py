"""Publish a recording on ROS 2 topics."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.runtime.bundle import Bundle

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    options.add_robot(parser)
    parser.add_argument("--model", help="Also play the signals that this bundle declares.")
    parser.add_argument("--rate", type=float, default=1.0, help="Speed. Default: 1")
    parser.add_argument("--loop", action="store_true", help="Start again at the end.")
    parser.add_argument("--clock", action="store_true", help="Publish /clock as well.")
    parser.add_argument("--namespace", default="", help="Put the topics under this namespace.")
    parser.add_argument(
        "--wait-s", type=float, default=10.0, help="How long to wait for a subscriber. Default: 10"
    )


def run(args: Namespace) -> int:
    if not args.rate > 0:
        raise StageGuardError(f"--rate is {args.rate}; use a number above 0")
    entries = options.catalogue_from(args).entries
    if len(entries) > 1:
        raise StageGuardError(
            f"there are {len(entries)} episodes; choose one, as in --episodes {entries[0].id}"
        )
    robot = load_robot(args.robot)
    if args.model is not None:
        robot = replace(robot, signals=robot.over(Bundle.find(args.model).manifest.robot).signals)
    from stageguard_ros.ros.player import Playback, play

    playback = Playback(args.rate, args.loop, args.clock, args.wait_s, args.namespace)
    play(entries[0].episode, robot, playback)
    for warning in entries[0].episode.warnings:
        _log.warning(warning)
    return 0

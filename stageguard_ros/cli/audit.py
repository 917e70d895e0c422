"""Run the monitor over recordings, and list what it finds."""

from __future__ import annotations

import json
import logging
from argparse import ArgumentParser, Namespace

from stageguard_ros.cli import options
from stageguard_ros.core.errors import located
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.recordings.selection import select_for
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    options.add_model(parser)
    parser.add_argument("--task", default="", help="A task file, or a task the bundle knows.")
    options.add_robot(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON and nothing else.")
    options.add_settings(parser, MonitorSettings, "monitor", skip=("mode",))
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    settings, robot = options.settings_from(args, MonitorSettings), load_robot(args.robot)
    entries, bundle = options.episodes_from(args), Bundle.open(args.model)
    task, spec = bundle.task(args.task), bundle.manifest.inputs
    student = BundleStudent(bundle, options.settings_from(args, BackendSettings))
    _log.info("Back end: %s", student.backend.description)
    episodes = []
    for entry in entries:
        with located(f"episode {entry.id}"):
            streams = entry.episode.streams()
            selection = select_for(
                spec.cameras, spec.joint_names, streams, robot, bundle.manifest.robot
            )
            monitor = Monitor(student, task, settings, bundle.robot(robot))
            monitor.start_episode(str(entry.id), origin_ns=0)
            updates = monitor.run(entry.episode.samples(selection))
            transitions = [transition for update in updates for transition in update.transitions]
        rows = [{"time": t.time_s, "kind": t.kind, "stage": t.stage} for t in transitions]
        episodes.append({"id": entry.id, "transitions": rows})
        if not args.json:
            print(entry.id, *(transition.describe() for transition in transitions), sep="\n")
    if args.json:
        print(json.dumps({"episodes": episodes}))
    return 0

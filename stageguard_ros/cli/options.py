"""Options that several commands share."""

from __future__ import annotations

import importlib
import logging
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import NO_OVERRIDES, Overrides
from stageguard_ros.core.settings import RECORDED, MonitorSettings, Schema
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.runtime.backends.base import BackendSettings

if TYPE_CHECKING:
    from stageguard_ros.audit.auditor import Job
    from stageguard_ros.recordings.catalogue import Catalogue
    from stageguard_ros.runtime.bundle import Bundle

LABELS_HELP = (
    "A labels file, or labels in the recordings: topic:NAME, lerobot:sparse, lerobot:dense, "
    "lerobot:subtask_index, lerobot:language, behavior or keyframes."
)

OUTCOMES_HELP = "A CSV file of `episode` and `outcome`, against which whole runs are scored."

S = TypeVar("S", bound=Schema)


def add_commands(parser: ArgumentParser, metavar: str, modules: Mapping[str, str]) -> None:
    """Each module in `commands/` has a `configure`, and a `run` or sub-commands of its own."""
    commands = parser.add_subparsers(required=True, metavar=metavar)
    for name, source in modules.items():
        module = importlib.import_module(f"stageguard_ros.cli.commands.{source}")
        text = module.__doc__
        command = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        module.configure(command)
        command.set_defaults(run=getattr(module, "run", None))


def add_settings(
    parser: ArgumentParser,
    schema: type[Schema],
    title: str,
    only: Sequence[str] = (),
    only_given: bool = False,
) -> None:
    """With `only_given`, a flag that is left out is not in the result, so a preset can fill it."""
    group = parser.add_argument_group(title)
    for item in fields(schema):
        if only and item.name not in only:
            continue
        flag, description = f"--{item.name.replace('_', '-')}", item.metadata["description"]
        add = partial(group.add_argument, flag, default=SUPPRESS if only_given else item.default)
        if isinstance(item.default, bool):
            add(action=BooleanOptionalAction, help=description)
        else:
            text = f"{description} Default: {item.default}"
            add(type=type(item.default), choices=item.metadata["choices"] or None, help=text)


def given_settings(args: Namespace, schema: type[Schema]) -> dict[str, Any]:
    return {item.name: getattr(args, item.name) for item in fields(schema) if item.name in args}


def settings_from(args: Namespace, schema: type[S]) -> S:
    return schema(**given_settings(args, schema))


def add_monitor(parser: ArgumentParser) -> None:
    """For running the monitor over recordings, and scoring it."""
    parser.add_argument(
        "--tolerance-s", type=float, default=1.0, help="For matching advances. Default: 1"
    )
    add_monitor_settings(parser)


def add_monitor_settings(parser: ArgumentParser) -> None:
    names = [item.name for item in fields(MonitorSettings) if item.name != "mode"]
    add_settings(parser, MonitorSettings, "monitor", names)
    parser.set_defaults(repeat=RECORDED.repeat)


def monitor_from(args: Namespace) -> MonitorSettings:
    if not 0 <= getattr(args, "tolerance_s", 0) < float("inf"):
        raise StageGuardError("--tolerance-s must be a number of 0 or more")
    return settings_from(args, MonitorSettings)


def add_fleet(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("fleet").add_argument
    add("--workers", type=int, default=0, help="Processes. Default: one a core, up to four")
    add("--ray", default="", metavar="ADDRESS", help="Run on this Ray cluster.")


def check_fleet(args: Namespace) -> None:
    if args.workers < 0:
        raise StageGuardError("--workers must be 0 or more")


def job_from(args: Namespace, bundle: Bundle, keep_stills: bool, explain: bool) -> Job:
    from stageguard_ros.audit.auditor import Job  # The readers are an extra.

    return Job(
        model=bundle.folder.resolve(),
        task=bundle.task(args.task),
        robot=load_robot(args.robot),
        monitor=monitor_from(args),
        backend=settings_from(args, BackendSettings),
        keep_stills=keep_stills,
        explain=explain,
    )


def add_recordings(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", nargs="+", type=Path, help="Bags, data sets, videos, or folders of them.")
    add("--episodes", default="", help="Numbers, ranges and names, such as 0-9,12 or 'run_*'.")


def catalogue_from(args: Namespace) -> Catalogue:
    return find_catalogue(args.recordings, args.episodes, load_robot(args.robot).recordings)


def find_catalogue(
    paths: Sequence[Path], episodes: str, overrides: Overrides = NO_OVERRIDES
) -> Catalogue:
    from stageguard_ros.recordings.catalogue import find_episodes  # The readers are an extra.

    catalogue = find_episodes(paths, episodes, overrides)
    for warning in catalogue.warnings:
        logging.getLogger(__name__).warning(warning)
    return catalogue


def add_task(parser: ArgumentParser) -> None:
    parser.add_argument("--task", default="", help="A task file, or a task the bundle knows.")


def add_robot(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--robot",
        type=Path,
        help="A robot file, where names or units differ, or a recording is misread.",
    )


def add_gripper(parser: ArgumentParser) -> None:
    text = (
        "A gripper in any topic or column, such as action[6]. Give it once for each arm. "
        "End it in =open or =closed to say how it starts."
    )
    parser.add_argument("--gripper", action="append", default=[], metavar="SIGNAL", help=text)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="", help="A bundle. Default: the shipped student")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON and nothing else.")

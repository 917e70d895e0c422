"""Options that several commands share."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.settings import RECORDED, MonitorSettings, Schema

if TYPE_CHECKING:
    from stageguard_ros.recordings.catalogue import Catalogue

LABELS_HELP = (
    "A labels file, or labels in the recordings: topic:NAME, lerobot:sparse, lerobot:dense, "
    "lerobot:subtask_index, lerobot:language, behavior or keyframes."
)

OUTCOMES_HELP = "A CSV file of `episode` and `outcome`, against which whole runs are scored."

S = TypeVar("S", bound=Schema)


def add_settings(
    parser: ArgumentParser, schema: type[Schema], title: str, skip: tuple[str, ...] = ()
) -> None:
    group = parser.add_argument_group(title)
    for item in fields(schema):
        if item.name in skip:
            continue
        flag, description = f"--{item.name.replace('_', '-')}", item.metadata["description"]
        if isinstance(item.default, bool):
            group.add_argument(
                flag, action=BooleanOptionalAction, default=item.default, help=description
            )
        else:
            group.add_argument(
                flag,
                type=type(item.default),
                default=item.default,
                choices=item.metadata["choices"] or None,
                help=f"{description} Default: {item.default}",
            )


def settings_from(args: Namespace, schema: type[S]) -> S:
    return schema(**{f.name: getattr(args, f.name) for f in fields(schema) if f.name in args})


def add_monitor(parser: ArgumentParser) -> None:
    """For running the monitor over recordings, and scoring it."""
    parser.add_argument(
        "--tolerance-s", type=float, default=1.0, help="For matching advances. Default: 1"
    )
    add_settings(parser, MonitorSettings, "monitor", skip=("mode",))
    parser.set_defaults(repeat=RECORDED.repeat)


def monitor_from(args: Namespace) -> MonitorSettings:
    if not 0 <= args.tolerance_s < float("inf"):
        raise StageGuardError("--tolerance-s must be a number of 0 or more")
    return settings_from(args, MonitorSettings)


def add_recordings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="+", type=Path, help="Bags, data sets, videos, or folders of them."
    )
    parser.add_argument(
        "--episodes", default="", help="Numbers, ranges and names, such as 0-9,12 or 'run_*'."
    )


def catalogue_from(args: Namespace) -> Catalogue:
    return find_catalogue(args.recordings, args.episodes)


def find_catalogue(paths: Sequence[Path], episodes: str) -> Catalogue:
    from stageguard_ros.recordings.catalogue import find_episodes  # The readers are an extra.

    catalogue = find_episodes(paths, episodes)
    for warning in catalogue.warnings:
        logging.getLogger(__name__).warning(warning)
    return catalogue


def add_robot(parser: ArgumentParser) -> None:
    parser.add_argument("--robot", type=Path, help="A robot file, where names or units differ.")


def add_gripper(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gripper",
        action="append",
        default=[],
        metavar="SIGNAL",
        help="A gripper in any topic or column, such as action[6]. Give it once for each arm.",
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="", help="A bundle. Default: the shipped student")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON and nothing else.")

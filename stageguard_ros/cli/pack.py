"""Copy a bundle: whole, for a robot with no network, or slim, for a repository."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.runtime.bundle import Bundle


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--out", type=Path, required=True, help="The folder to write.")
    parser.add_argument(
        "--slim", action="store_true", help="Leave out what first use can fetch from the hub."
    )


def run(args: Namespace) -> int:
    bundle = Bundle.find(args.model)
    bundle.verify()
    bundle.copy(args.out, args.slim)
    print(f"Wrote {args.out}")
    return 0

"""Copy a bundle: whole, for a robot with no network, or slim, for a repository."""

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
    parser.add_argument("--default-task", help="The task to watch when none of several is named.")


def run(args: Namespace) -> int:
    bundle = Bundle.find(args.model)
    bundle.verify()
    if args.default_task:
        bundle = bundle.with_default_task(args.default_task)
    bundle.copy(args.out, args.slim)
    print(f"Wrote {args.out}")
    return 0

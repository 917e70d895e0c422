"""Build questions about the process from recordings, and score a model on them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from stageguard_ros.cli.commands import qa_build, qa_eval


def configure(parser: ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")
    for name, module in (("build", qa_build), ("eval", qa_eval)):
        step = steps.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.configure(step)
        step.set_defaults(step=module.run)


def run(args: Namespace) -> int:
    return int(args.step(args))

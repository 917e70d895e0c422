"""Build questions about the process from recordings, and score a model on them."""

from argparse import ArgumentParser

from stageguard_ros.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_commands(parser, "STEP", {"build": "qa_build", "eval": "qa_eval"})

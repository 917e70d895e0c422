"""The entry point: parses the command line, and turns errors into messages."""

import argparse
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress

from stageguard_ros.cli import streams
from stageguard_ros.cli.options import add_commands
from stageguard_ros.cli.status import BAD_INPUT, INTERRUPTED
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import writing

_COMMANDS = (
    "inspect label distill train eval qa audit compare annotate play watch doctor selftest "
    "compile pack"
)
_MESSAGES = "stageguard_ros.msg"
_FIXES = {  # For a missing package.
    _MESSAGES: "build StageGuard with colcon, and source its workspace",
    "av h5py lz4 mcap pyarrow rosbags zstandard": "install StageGuard's `recordings` extra",
    "accelerate matplotlib onnx onnxscript peft pytransform3d scipy sklearn torch transformers": (
        "install StageGuard's `train` extra"
    ),
    "openai": "install StageGuard's `teacher` extra",
    "ray": "install StageGuard's `ray` extra",
    "rclpy rosgraph_msgs sensor_msgs": "source a ROS 2 installation",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stageguard", description="A learned execution monitor for robots."
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="Say more.")
    add_commands(parser, "COMMAND", {name: name for name in _COMMANDS.split()})
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    streams.accept_any_text()
    log, handler = logging.getLogger("stageguard_ros"), logging.StreamHandler()
    log.addHandler(handler)
    try:
        return _run(argv, log)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if not (problem := _explain(error)):
            raise
        log.error("stageguard: error: %s", problem)
        return BAD_INPUT
    finally:
        log.removeHandler(handler)
        with suppress(OSError):  # There is nowhere left to say so.
            streams.flush(sys.stderr)


def _run(argv: Sequence[str] | None, log: logging.Logger) -> int:
    with writing("the output, or a temporary file"):  # Every other file names itself.
        try:
            args = build_parser().parse_args(argv)
            log.setLevel(logging.DEBUG if args.verbose else logging.INFO)
            return int(args.run(args))
        finally:
            streams.flush(sys.stdout)


def _explain(error: Exception) -> str:
    """Empty for what is StageGuard's own fault."""
    if isinstance(error, UnicodeEncodeError):
        text = error.object[max(0, error.start - 60) : error.end + 20]
        return f"'{text}' is not valid {error.encoding.upper()}; rename or retype it"
    if isinstance(error, ModuleNotFoundError):
        package = error.name if error.name == _MESSAGES else (error.name or "").partition(".")[0]
        fix = next((fix for names, fix in _FIXES.items() if package in names.split()), "")
        return fix and f"this command needs {package}; {fix}"
    return str(error) if isinstance(error, StageGuardError | OSError) else ""

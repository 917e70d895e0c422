"""The entry point: parses the command line, and turns errors into messages."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence

from stageguard_ros.cli.options import add_commands
from stageguard_ros.cli.status import BAD_INPUT, INTERRUPTED
from stageguard_ros.core.errors import StageGuardError

_COMMANDS = (
    "inspect label distill train eval qa audit compare annotate play watch doctor compile pack"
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
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A stage's name may not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("stageguard_ros"), logging.StreamHandler()
    log.setLevel(logging.DEBUG if args.verbose else logging.INFO)
    log.addHandler(handler)
    try:
        return int(args.run(args))
    except BrokenPipeError:
        return 0
    except (StageGuardError, OSError) as error:
        print(f"stageguard: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except ModuleNotFoundError as error:
        package = error.name if error.name == _MESSAGES else (error.name or "").partition(".")[0]
        if not (fix := next((f for names, f in _FIXES.items() if package in names.split()), None)):
            raise
        print(f"stageguard: error: this command needs {package}; {fix}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        log.removeHandler(handler)

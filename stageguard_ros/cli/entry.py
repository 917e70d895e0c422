"""Starts the `stageguard` command. It imports no library, since `doctor` must outlive them all."""

import sys

from stageguard_ros.cli.checkup import report
from stageguard_ros.cli.status import INTERRUPTED
from stageguard_ros.doctor.imports import shut_out_broken_libraries
from stageguard_ros.doctor.install import check_install


def main() -> int:
    command = next((word for word in sys.argv[1:] if not word.startswith("-")), "")
    try:
        if command in ("doctor", "selftest") and shut_out_broken_libraries() and not _can_start():
            return report(check_install(), as_json="--json" in sys.argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    from stageguard_ros.cli.main import main as run

    return run()


def _can_start() -> bool:
    try:
        from stageguard_ros.cli.main import build_parser

        build_parser()
    except ImportError:
        return False
    return True

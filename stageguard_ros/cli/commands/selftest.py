"""Try each back end on the shipped student and example, time it, and write a report to send us."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.cli.checkup import line_of, report
from stageguard_ros.doctor.findings import Finding
from stageguard_ros.doctor.selftest import self_test
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.runtime.backends.base import BackendSettings

_HEADING = "StageGuard self-test, version 1"

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    text = "The report to write. Default: %(default)s"
    parser.add_argument("--out", type=Path, default=Path("stageguard-selftest.txt"), help=text)
    options.add_json(parser)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    settings = options.settings_from(args, BackendSettings)
    status = report(_kept(self_test(settings), args.out), args.json)
    _log.info("Wrote %s. Please send it to us, whatever it says.", args.out)
    return status


def _kept(findings: Iterator[Finding], path: Path) -> Iterator[Finding]:
    """The report is rewritten at each finding, so a board that resets leaves what was known."""
    lines = [_HEADING]
    for finding in findings:
        lines.append(line_of(finding).replace(f"{Path.home()}/", "~/"))
        write_bytes(path, "\n".join([*lines, ""]).encode(errors="replace"))
        yield finding

"""Prints what `doctor` and `selftest` find."""

import json
from collections.abc import Iterable
from dataclasses import asdict

from stageguard_ros.cli.status import CHECK_FAILED
from stageguard_ros.doctor.findings import Finding, Level

_VERSION = 1


def line_of(finding: Finding) -> str:
    return f"{finding.level.value:<5} {finding.check:<10} {finding.text}"


def report(findings: Iterable[Finding], as_json: bool) -> int:
    """Each line appears as soon as it is known. Returns the exit status."""
    found = []
    for finding in findings:
        found.append(finding)
        if not as_json:
            print(line_of(finding), flush=True)
    if as_json:
        print(json.dumps({"version": _VERSION, "findings": [*map(asdict, found)]}))
    return CHECK_FAILED if any(each.level is Level.FAIL for each in found) else 0

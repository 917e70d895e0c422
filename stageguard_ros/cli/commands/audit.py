"""Run the monitor over recordings, and report which runs failed, at which stage, and how."""

import json
import logging
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from stageguard_ros.cli import options
from stageguard_ros.cli.status import BAD_INPUT, CHECK_FAILED
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle

_DEFAULT_OUT = Path("stageguard-audit")

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    options.add_model(parser)
    options.add_task(parser)
    options.add_robot(parser)
    add = parser.add_argument_group("report").add_argument
    add("--out", type=Path, help=f"Default: {_DEFAULT_OUT}, or with --json alone, no files.")
    options.add_json(parser)
    add("--labels", help=f"{options.LABELS_HELP} The monitor is scored against them.")
    add("--outcomes", type=Path, help=options.OUTCOMES_HELP)
    add("--no-explain", action="store_true", help="Word events by rule, which is quicker.")
    add("--mcap", action="store_true", help="Also write the monitor's messages as MCAP.")
    add("--parquet", action="store_true", help="Also write progress for LeRobot's training.")
    add("--min-success", type=float, metavar="SHARE", help="Exit with 1 below this success rate.")
    options.add_fleet(parser)
    options.add_monitor(parser)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.audit.reports.text import describe

    _check_numbers(args)
    audit, out = _audit(args)
    print_notices(audit)
    with suppress(BrokenPipeError):  # The exit status still holds.
        print(json.dumps(audit) if args.json else f"{describe(audit)}\nReport: {out}")
    return BAD_INPUT if errors_of(audit) else _gate(audit, args.min_success or 0.0)


def errors_of(audit: dict[str, Any]) -> list[dict[str, Any]]:
    return [*audit["errors"], *audit["export_errors"]]


def _gate(audit: dict[str, Any], least: float) -> int:
    """It never passes on a run that was cut short, and never blames the robot for one."""
    summary = audit["summary"]
    if summary["success_rate"] >= least:
        return 0
    cut = [episode for episode in audit["episodes"] if episode["cut_short"]]
    lost = [e["id"] for e in cut for run in e["runs"] if run["outcome"] == "unknown"]
    if (summary["success"] + len(lost)) / summary["runs"] < least:
        return CHECK_FAILED
    raise StageGuardError(
        f"whether --min-success is met depends on runs that are cut short ({listing(lost)}); "
        "record them again, or leave them out with --episodes"
    )


def print_notices(audit: dict[str, Any]) -> None:
    for warning in dict.fromkeys(w for episode in audit["episodes"] for w in episode["warnings"]):
        ids = listing(e["id"] for e in audit["episodes"] if warning in e["warnings"])
        _log.warning("Warning for %s: %s", ids, warning)
    for backend in dict.fromkeys(episode["backend"] for episode in audit["episodes"]):
        _log.info("Back end: %s", backend)
    for error in errors_of(audit):
        _log.error("stageguard: error: episode %s: %s", error["id"], error["error"])


def _check_numbers(args: Namespace) -> None:
    if args.min_success is not None and not 0 <= args.min_success <= 1:
        raise StageGuardError(f"--min-success is {args.min_success:g}; use a share from 0 to 1")
    options.check_fleet(args)


def _audit(args: Namespace) -> tuple[dict[str, Any], Path]:
    from stageguard_ros.audit.fleet import audit_all
    from stageguard_ros.audit.reports.writer import ReportOptions, write_reports
    from stageguard_ros.audit.store import REPORT, Store
    from stageguard_ros.recordings.labelled import find_sources

    bundle, catalogue = Bundle.find(args.model), options.catalogue_from(args)
    wants_files = bool(args.out or args.mcap or args.parquet or not args.json)
    job = options.job_from(args, bundle, keep_stills=wants_files, explain=not args.no_explain)
    sources = {}
    if args.labels or args.outcomes:
        found = find_sources(catalogue.entries, job.task, args.labels, args.outcomes, every=False)
        sources = {source.entry.id: source for source in found}
    if args.parquet:
        from stageguard_ros.audit.reports.progress_export import check_exportable

        check_exportable(catalogue.entries)
    if bundle.manifest.is_slim and not args.ray:
        Bundle.open(job.model)  # Once, here, where a download's progress can be seen.
    with ExitStack() as stack:
        out = args.out or _DEFAULT_OUT
        if not wants_files:
            out = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stageguard-")))
        store = stack.enter_context(Store(out, job, bundle.digest))
        failures = audit_all(job, catalogue.entries, store, args.workers, args.ray)
        choices = ReportOptions(sources, args.tolerance_s, args.mcap, args.parquet)
        return write_reports(job, catalogue, store, failures, choices), out / REPORT

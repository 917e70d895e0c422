"""Compare policies by their rollouts: success rates, an exact test, stages and failures."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.cli.commands.audit import errors_of, print_notices
from stageguard_ros.cli.status import BAD_INPUT
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle

_DEFAULT_OUT = Path("stageguard-compare")
_OUTCOMES_HELP = (
    "True outcomes of some runs, to correct the rates for the monitor's errors. "
    "Give one file for all the folders, or one for each in their order."
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="Two or more, each with one policy's recordings.")
    add("--episodes", default="", help="In each folder: numbers, ranges and names, such as 0-9.")
    options.add_model(parser)
    options.add_task(parser)
    options.add_robot(parser)
    add = parser.add_argument_group("report").add_argument
    add("--out", type=Path, default=_DEFAULT_OUT, help=f"Default: {_DEFAULT_OUT}")
    options.add_json(parser)
    add("--outcomes", type=Path, action="append", default=[], help=_OUTCOMES_HELP)
    text = "An audit's folder to take results from, besides those nearby. It may be repeated."
    add("--reuse", type=Path, action="append", default=[], metavar="AUDIT", help=text)
    options.add_fleet(parser)
    options.add_monitor_settings(parser)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.audit.comparison import compare
    from stageguard_ros.audit.fleet import audit_all
    from stageguard_ros.audit.groups import catalogue_of, find_groups, find_outcomes
    from stageguard_ros.audit.reports.comparison_text import describe
    from stageguard_ros.audit.reports.pages import comparison_page
    from stageguard_ros.audit.reports.writer import ReportOptions, write_reports
    from stageguard_ros.audit.store import COMPARISON, COMPARISON_PAGE, Store, check_free
    from stageguard_ros.files.atomic import write_bytes, write_json

    options.check_fleet(args)
    bundle = Bundle.find(args.model)
    job = options.job_from(args, bundle, keep_stills=True, explain=False)
    groups = find_groups(args.folders, args.episodes, job.robot.recordings)
    sources, catalogue = find_outcomes(groups, args.outcomes, job.task), catalogue_of(groups)
    check_free(args.out, (COMPARISON, COMPARISON_PAGE))
    with Store(args.out, job, bundle.digest, _stored_audits(args)) as store:
        if bundle.manifest.is_slim and not args.ray:
            Bundle.open(job.model)  # Once, here, where a download's progress can be seen.
        failures = audit_all(job, catalogue.entries, store, args.workers, args.ray)
        choices = ReportOptions(sources, comparison=COMPARISON_PAGE)
        audit = write_reports(job, catalogue, store, failures, choices)
        print_notices(audit)
        comparison, page = compare(audit, groups), args.out / COMPARISON_PAGE
        write_bytes(page, comparison_page(comparison))
        write_json(args.out / COMPARISON, comparison)
    with suppress(BrokenPipeError):  # The exit status still holds.
        print(json.dumps(comparison) if args.json else f"{describe(comparison)}\nReport: {page}")
    return BAD_INPUT if errors_of(audit) else 0


def _stored_audits(args: Namespace) -> list[Path]:
    from stageguard_ros.audit.store import audits_in

    for folder in args.reuse:
        if not audits_in([folder]):
            raise StageGuardError(f"{folder} holds no audit; give --reuse an audit's --out")
    given = [path.resolve() for path in (args.out, *args.folders)]
    return audits_in(dict.fromkeys([*args.reuse, Path.cwd(), *given, *(p.parent for p in given)]))

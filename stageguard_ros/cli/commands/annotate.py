"""Copy a LeRobot data set, with the monitor's stages as its subtask labels."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.cli.status import BAD_INPUT
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle

_log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    options.add_recordings(parser)
    options.add_model(parser)
    options.add_task(parser)
    options.add_robot(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="The copy's folder, which must not exist.")
    add("--replace", action="store_true", help="In the copy, replace subtasks that exist.")
    options.add_monitor_settings(parser)
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.audit.subtasks import find_subtasks
    from stageguard_ros.recordings.labels.lerobot_copy import check_copy, write_copy

    bundle, entries = Bundle.find(args.model), options.catalogue_from(args).entries
    check_copy(entries, args.out, args.replace)
    job = options.job_from(args, bundle, keep_stills=False, explain=False)
    Bundle.open(job.model)  # Once, here, where a download's progress can be seen.
    subtasks, failures = find_subtasks(job, entries, bundle.digest)
    for number, failure in failures.items():
        _log.error("stageguard: error: episode %s: %s", number, failure.error)
    if not (labelled := sum(its.labelled_frames for its in subtasks.values())):
        raise StageGuardError(
            "the monitor saw no stage completed, so no copy was made; check --model and --task"
        )
    made_by = {"bundle": bundle.digest, "task": job.task.name}
    write_copy(entries[0].path, args.out, subtasks, made_by)
    if empty := [number for number, its in subtasks.items() if not its.labelled_frames]:
        _log.warning("Warning: no stage was completed in the episodes %s", listing(empty))
    frames = sum(len(its.texts) for its in subtasks.values())
    print(f"{labelled} of {frames} frames have a model-labelled subtask in {args.out}")
    return BAD_INPUT if failures else 0

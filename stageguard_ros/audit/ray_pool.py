"""Audits episodes on a Ray cluster, whose machines see the recordings at the same paths."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import ray

from stageguard_ros.audit.auditor import Auditor, Failure, Job
from stageguard_ros.audit.local_pool import CRASHED, Outcomes
from stageguard_ros.audit.result import Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.catalogue import Entry

_RETRIES = 3

# In a worker: the student that its process has loaded. Ray reuses a process for many tasks.
_loaded: list[tuple[Job, Auditor]] = []


def _audit(job: Job, entry: Entry) -> Result | Failure | StageGuardError:
    if not _loaded or _loaded[0][0] != job:
        try:
            _loaded[:] = [(job, Auditor(job))]
        except StageGuardError as error:
            return StageGuardError(f"on a Ray worker, {error}")
    return _loaded[0][1].audit(entry, lambda _: None)


def audit_on_ray(job: Job, entries: Sequence[Entry], address: str) -> Outcomes:
    """Outcomes in the order in which they finish. Ray runs a lost worker's episode again."""
    if not entries:
        return
    threads = job.backend.threads or 1
    job = replace(job, backend=replace(job.backend, threads=threads))
    needs = {"CPU": threads, "GPU": int(job.backend.backend in ("tensorrt", "cuda"))}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise StageGuardError(
            f"cannot join the Ray cluster at {address} ({error}); check it with `ray status`"
        ) from error
    try:
        if lacking := [k for k, n in needs.items() if ray.cluster_resources().get(k, 0) < n]:
            logging.getLogger(__name__).warning("Waiting for a Ray node with a %s", lacking[0])
        # With a GPU, Ray would otherwise start a process, and load the student, for each task.
        task = ray.remote(
            num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_retries=_RETRIES, max_calls=0
        )(_audit)
        pending = {task.remote(job, entry): entry for entry in entries}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            yield pending.pop(ready), _outcome(ready)
    finally:
        ray.shutdown()


def _outcome(reference: ray.ObjectRef[Result | Failure | StageGuardError]) -> Result | Failure:
    try:
        outcome: Result | Failure | StageGuardError = ray.get(reference)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
        return Failure(CRASHED)
    except ray.exceptions.RayError as error:
        return Failure(f"Ray could not audit it; is StageGuard on every node? {error}")
    if isinstance(outcome, StageGuardError):
        raise outcome
    return outcome

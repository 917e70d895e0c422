"""Audits episodes on a Ray cluster, whose machines see the recordings at the same paths."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import ray

from stageguard_ros.audit.auditor import CRASHED, Failure, Job, audit_in_worker
from stageguard_ros.audit.local_pool import Outcomes
from stageguard_ros.audit.result import Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.catalogue import Entry

_RETRIES = 3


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
        )(audit_in_worker)
        pending = {task.remote(job, entry): entry for entry in entries}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            yield pending.pop(ready), _outcome(ready)
    finally:
        ray.shutdown()


def _outcome(reference: ray.ObjectRef[Result | Failure]) -> Result | Failure:
    try:
        outcome: Result | Failure = ray.get(reference)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
        return Failure(CRASHED)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), StageGuardError):
            raise StageGuardError(f"on a Ray worker, {cause}") from error
        return Failure(f"Ray could not audit it; is StageGuard on every node? {error}")
    return outcome

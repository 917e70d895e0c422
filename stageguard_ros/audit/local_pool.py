"""Audits episodes in worker processes on this machine."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from stageguard_ros.audit.auditor import CRASHED, Auditor, Failure, Job, audit_in_worker
from stageguard_ros.audit.result import Result
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.runtime.backends.onnx_runtime import usable_cores
from stageguard_ros.runtime.worker import CONTEXT, Worker

Outcomes = Iterator[tuple[Entry, Result | Failure]]
Tick = Callable[[Entry, float], None]

_TRIES = 2
_DEFAULT_WORKERS = 4  # Each holds its own copy of the student.
_TICK_S = 1.0

_judged_s: Any = None  # In a worker: the parent's array of the seconds judged in each episode.


def audit_locally(job: Job, entries: Sequence[Entry], workers: int, tick: Tick) -> Outcomes:
    """Outcomes in the order in which they finish. 0 workers means one for each core, up to four."""
    count = min(workers or min(_DEFAULT_WORKERS, usable_cores()), len(entries))
    if len(entries) == 1:
        yield entries[0], Auditor(job).audit(entries[0], lambda time_s: tick(entries[0], time_s))
        return
    threads = job.backend.threads or max(1, usable_cores() // max(count, 1))
    job = replace(job, backend=replace(job.backend, threads=threads))
    judged_s = CONTEXT.RawArray("d", len(entries))
    waiting = deque((number, 1) for number in range(len(entries)))
    busy: dict[Future[Result | Failure], tuple[Worker, int, int]] = {}
    idle: list[Worker] = []
    with ExitStack() as started:
        while waiting or busy:
            while waiting and len(busy) < count:
                if not idle:
                    idle.append(Worker(_share, judged_s))
                    started.callback(idle[0].stop)
                worker, number = idle.pop(), waiting[0][0]
                with suppress(BrokenExecutor):  # It died while idle, which is no episode's fault.
                    future = worker.submit(_audit, job, entries[number], number)
                    busy[future] = worker, *waiting.popleft()
            done = wait(busy, _TICK_S, FIRST_COMPLETED).done
            for _, number, _ in busy.values():
                tick(entries[number], judged_s[number])
            for future in done:
                worker, number, tries = busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(worker)
                    yield entries[number], future.result()
                elif tries < _TRIES:
                    waiting.appendleft((number, tries + 1))
                else:
                    yield entries[number], Failure(CRASHED)


def _share(judged_s: Any) -> None:
    global _judged_s
    _judged_s = judged_s


def _audit(job: Job, entry: Entry, number: int) -> Result | Failure:
    return audit_in_worker(job, entry, partial(_judged_s.__setitem__, number))

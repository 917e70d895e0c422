"""Audits episodes in worker processes on this machine."""

from __future__ import annotations

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait

from stageguard_ros.audit.auditor import Auditor, Failure, Job
from stageguard_ros.audit.result import Result
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.runtime.backends.onnx_runtime import usable_cores

Outcomes = Iterator[tuple[Entry, Result | Failure]]
Tick = Callable[[Entry, float], None]

TRIES = 2
CRASHED = "its worker died each time; it may be out of memory, or the file may crash a decoder"

_DEFAULT_WORKERS = 4  # Each holds its own copy of the student.


def audit_locally(job: Job, entries: Sequence[Entry], workers: int, tick: Tick) -> Outcomes:
    """Outcomes in the order in which they finish. 0 workers means one for each core, up to four."""
    count = min(workers or min(_DEFAULT_WORKERS, usable_cores()), len(entries))
    if count == 1 and len(entries) == 1:
        yield entries[0], Auditor(job).audit(entries[0], lambda time_s: tick(entries[0], time_s))
    elif count:
        threads = job.backend.threads or max(1, usable_cores() // count)
        job = replace(job, backend=replace(job.backend, threads=threads))
        yield from _Pool(job, entries, tick).run(count)


class _Pool:
    """One pipe for each worker, so a crash points at its episode. A shared queue would not."""

    def __init__(self, job: Job, entries: Sequence[Entry], tick: Tick) -> None:
        self._job = job
        self._tick = tick
        self._waiting = deque((entry, 1) for entry in entries)
        self._busy: dict[Connection, tuple[Entry, int]] = {}
        self._processes: list[multiprocessing.process.BaseProcess] = []

    def run(self, count: int) -> Outcomes:
        try:
            for _ in range(count):
                self._assign(self._start_worker())
            while self._busy:
                for pipe in wait(list(self._busy)):
                    assert isinstance(pipe, Connection)
                    yield from self._hear(pipe)
        finally:
            for process in self._processes:
                process.terminate()
                process.join()

    def _start_worker(self) -> Connection:
        # Spawned, because neither CUDA nor a process with threads survives a fork.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._processes.append(context.Process(target=_work, args=(self._job, theirs), daemon=True))
        self._processes[-1].start()
        theirs.close()
        return ours

    def _assign(self, pipe: Connection) -> None:
        if not self._waiting:
            pipe.close()
            return
        self._busy[pipe] = self._waiting.popleft()
        with suppress(OSError):  # A dead worker shows when its pipe is read.
            pipe.send(self._busy[pipe][0])

    def _hear(self, pipe: Connection) -> Outcomes:
        entry, attempt = self._busy[pipe]
        try:
            message = pipe.recv()
        except (EOFError, OSError):
            del self._busy[pipe]
            if attempt < TRIES:
                self._waiting.appendleft((entry, attempt + 1))
            else:
                yield entry, Failure(CRASHED)
            if self._waiting:
                self._assign(self._start_worker())
            return
        if isinstance(message, StageGuardError):
            raise message
        if isinstance(message, float):
            self._tick(entry, message)
        else:
            del self._busy[pipe]
            self._assign(pipe)
            yield entry, message


def _work(job: Job, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    with suppress(EOFError, OSError):  # The parent has finished, or is gone.
        try:
            auditor = Auditor(job)
        except Exception as error:  # Dying here would put the blame on each recording in turn.
            known = isinstance(error, StageGuardError)
            pipe.recv()
            pipe.send(error if known else StageGuardError(f"cannot load the student: {error!r}"))
            return
        while True:
            pipe.send(auditor.audit(pipe.recv(), pipe.send))

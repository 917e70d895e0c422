"""Words explanations in a low-priority process, so that no decision ever waits for one."""

from __future__ import annotations

import itertools
import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Transition, Update
from stageguard_ros.core.explanations import (
    Explanation,
    explain,
    instruction_of,
    is_about_the_scene,
)
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer

_BACKLOG = 8  # Past this, events get a rule's words, which cost nothing.
_PATIENCE_S = 120.0
_POLL_S = 0.1
_FAILURES = 3
_NICENESS = 10  # At the lowest priority it would starve on a robot whose cores are all busy.

_log = logging.getLogger(__name__)


class BackgroundExplainer:
    """Every event gets one explanation, in order. The process starts when first needed."""

    def __init__(
        self,
        bundle: Bundle,
        settings: BackendSettings,
        use_student: bool,
        deliver: Callable[[Transition, Explanation], None],
    ) -> None:
        self._arguments = bundle, replace(settings, threads=1)
        self._failures_left = _FAILURES if use_student and bundle.manifest.wording else 0
        self._deliver = deliver
        self._waiting = queue.SimpleQueue[
            tuple[Transition, Task, WindowView[Floats] | None] | None
        ]()
        self._closing = False
        self._worker: tuple[multiprocessing.process.BaseProcess, Connection] | None = None
        self._thread = threading.Thread(target=self._serve, name="explanations", daemon=True)
        self._thread.start()

    def submit(self, update: Update, task: Task) -> None:
        for event in update.transitions:
            self._waiting.put((event, task, update.view if is_about_the_scene(event) else None))

    def close(self) -> None:
        self._closing = True
        self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while request := self._waiting.get():
            event, task, view = request
            worded = ""
            if (
                view
                and self._failures_left
                and self._waiting.qsize() < _BACKLOG
                and not self._closing
            ):
                worded = self._word(view, instruction_of(event, task))
            self._deliver(event, explain(event, task, worded))
        self._stop_worker()

    def _word(self, view: WindowView[Floats], instruction: str) -> str:
        try:
            pipe = self._pipe()
            pipe.send((view, instruction))
            for _ in range(round(_PATIENCE_S / _POLL_S)):
                if self._closing:
                    return ""
                if pipe.poll(_POLL_S):
                    if isinstance(reply := pipe.recv(), StageGuardError):
                        raise reply
                    return str(reply)
            raise StageGuardError("it got no CPU time")
        except (StageGuardError, EOFError, OSError) as error:
            _log.warning(
                "The explainer failed (%s); a rule words this event", str(error) or "it died"
            )
            self._failures_left -= 1
            self._stop_worker()
            return ""

    def _pipe(self) -> Connection:
        if self._worker is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_work, args=(*self._arguments, theirs), daemon=True)
            process.start()
            assert process.pid
            os.setpriority(
                os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            )
            theirs.close()
            self._worker = process, ours
        return self._worker[1]

    def _stop_worker(self) -> None:
        if self._worker:
            (process, pipe), self._worker = self._worker, None
            process.kill()
            process.join()
            pipe.close()


def _work(bundle: Bundle, settings: BackendSettings, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    explainer = Explainer(bundle, settings)
    with suppress(EOFError, OSError):  # The parent is gone.
        for served in itertools.count():
            try:
                request = pipe.recv()
                if not served:  # The files may have changed since the monitor loaded them.
                    bundle.verify()
                pipe.send(_reply(explainer, bundle, *request))
            except StageGuardError as error:
                pipe.send(error)


def _reply(explainer: Explainer, bundle: Bundle, view: WindowView[Floats], instruction: str) -> str:
    try:
        return explainer.word(view, instruction)
    except Exception:  # Files load when first needed, and each reader fails in its own way.
        bundle.verify()
        raise

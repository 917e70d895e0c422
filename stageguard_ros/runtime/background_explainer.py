"""Words explanations in a low-priority process, so that no decision ever waits for one."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from dataclasses import replace

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Transition, Update
from stageguard_ros.core.explanations import (
    Explanation,
    explain,
    is_about_the_scene,
    wording_of,
)
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.explainer import Explainer
from stageguard_ros.runtime.worker import Worker

_BACKLOG = 8  # Past this, events get a rule's words, which cost nothing.
_PATIENCE_S = 120.0
_POLL_S = 0.1
_FAILURES = 3
_NICENESS = 10  # At the lowest priority it would starve on a robot whose cores are all busy.

_log = logging.getLogger(__name__)
_loaded: list[Explainer] = []  # In the worker.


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
        self._waiting = queue.SimpleQueue[tuple[Transition, Update] | None]()
        self._closing = False
        self._worker: Worker | None = None
        self._thread = threading.Thread(target=self._serve, name="explanations", daemon=True)
        self._thread.start()

    def submit(self, update: Update) -> None:
        for event in update.transitions:
            self._waiting.put((event, replace(update, frames=())))

    def close(self) -> None:
        self._closing = True
        self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while request := self._waiting.get():
            event, update = request
            task, text = update.checkpoint.task, ""
            has_time = self._waiting.qsize() < _BACKLOG and not self._closing
            if update.view and is_about_the_scene(event) and self._failures_left and has_time:
                text = self._generate(update.view, wording_of(event, task))
            self._deliver(event, explain(event, task, text))
        if self._worker:
            self._worker.stop()

    def _generate(self, view: WindowView[Floats], instruction: str) -> str:
        self._worker = worker = self._worker or Worker()
        try:
            reply = worker.submit(_generate, *self._arguments, view, instruction)
            worker.give_way(_NICENESS)
            for _ in range(round(_PATIENCE_S / _POLL_S)):
                if self._closing:
                    return ""
                if wait([reply], _POLL_S).done:
                    return reply.result()
            raise StageGuardError("it got no CPU time")
        except Exception as error:
            cause = "it died" if isinstance(error, BrokenExecutor) else error
            _log.warning("The explainer failed (%s); a rule words this event", cause)
            self._failures_left, self._worker = self._failures_left - 1, None
            worker.stop()
            return ""


def _generate(
    bundle: Bundle, settings: BackendSettings, view: WindowView[Floats], instruction: str
) -> str:
    if not _loaded:
        bundle.verify()  # The files may have changed since the monitor loaded them.
        _loaded.append(Explainer(bundle, settings))
    try:
        return _loaded[0].generate(view, instruction)
    except Exception:  # Files load when first needed, and each reader fails in its own way.
        bundle.verify()
        raise

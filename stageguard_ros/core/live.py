"""Runs a monitor on live data: inference on a thread of its own, and a watchdog outside it."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.samples import Frame, Sample

_JOIN_S = 2.0
_RATE_WINDOW_S = 5.0

_log = logging.getLogger(__name__)


class LiveMonitor:
    """It reads the steady clock for the monitor, since data time stops when the data does."""

    def __init__(
        self, monitor: Monitor, watchdog_s: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.monitor = monitor
        self.latency_s = 0.0
        self._patience_s = watchdog_s + 1 / monitor.settings.rate_hz
        self._clock = clock
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._busy_since_s: float | None = None
        self._answered_s = clock()
        self._decisions_s: deque[float] = deque(maxlen=1024)

    @property
    def is_alive(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def rate_hz(self) -> float:
        since_s = self._clock() - _RATE_WINDOW_S
        return sum(time_s > since_s for time_s in self._decisions_s.copy()) / _RATE_WINDOW_S

    def start(self) -> None:
        self._stopping.clear()
        self._answered_s = self._clock()
        if not self.is_alive:  # A thread that outlived `stop` carries on when it comes unstuck.
            self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
            self._thread.start()

    def give_way(self) -> None:
        """Keep inference from preempting the thread that wakes it, for a whole time slice."""
        if sys.platform == "linux" and self._thread and self._thread.native_id:
            with suppress(OSError):  # Some sandboxes have no scheduling policies.
                os.sched_setscheduler(self._thread.native_id, os.SCHED_BATCH, os.sched_param(0))

    def stop(self, reason: str) -> None:
        self._stopping.set()
        self._wake.set()
        if self._thread:
            self._thread.join(_JOIN_S)
        self.monitor.lose_sight(reason, abandon_inference=True)

    def add(self, samples: Iterable[Sample]) -> None:
        has_frame = False
        for sample in samples:
            self.monitor.add(sample)
            has_frame |= isinstance(sample, Frame)
        if has_frame:  # Not sooner, or a decision could begin with only some of the cameras.
            self._wake.set()

    def watch(self, explain_silence: Callable[[], str]) -> None:
        """Call this a few times a second, from any thread but the inference thread."""
        self.watch_inference()
        if self._busy_since_s is None and self._clock() - self._answered_s > self._patience_s:
            self.monitor.lose_sight(explain_silence())

    def watch_inference(self) -> None:
        """The part of `watch` that notices a hang, for a caller that notices silence itself."""
        now_s, busy_since_s = self._clock(), self._busy_since_s
        if busy_since_s is not None and now_s - busy_since_s > self._patience_s:
            reason = f"inference has taken over {self._patience_s:.1f} s; check the CPU or GPU load"
            self.monitor.lose_sight(reason, abandon_inference=True)

    def _work(self) -> None:
        while self._wake.wait():
            self._wake.clear()
            if self._stopping.is_set():  # After the clearing, which may have swallowed its wake.
                return
            self._busy_since_s = started_s = self._clock()
            try:
                update = self.monitor.step(now_s=started_s)
            except Exception as error:
                _log.debug("Inference failed", exc_info=True)
                update = self.monitor.lose_sight(f"inference failed: {error!r}")
            if update:
                self._answered_s = self._clock()
            if update and update.decided:
                self.latency_s = self._answered_s - started_s
                self._decisions_s.append(started_s)
            self._busy_since_s = None

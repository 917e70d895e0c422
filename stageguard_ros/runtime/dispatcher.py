"""Journals a monitor's updates and hands them to listeners, in order and off the monitor's lock."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from queue import SimpleQueue

from stageguard_ros.core.events import State, Update
from stageguard_ros.files.journal import Journal

Listener = Callable[[Update], None]

_POLL_S = 0.05
_DISK_PATIENCE_S = 5.0  # A stuck disk, like a full one, must not hide a drop from the robot.

_log = logging.getLogger(__name__)


class Dispatcher:
    """Transitions wait for the journal, and heartbeats do not.

    A listener that throws is given its transitions again, before anything newer. One that is
    `newest_only` tells only the state, so an update that it fails on must not hold up the next.
    """

    def __init__(
        self,
        outbox: SimpleQueue[Update | None],
        journal: Journal,
        listeners: Sequence[Listener],
        newest_only: Collection[Listener] = (),
    ) -> None:
        self.troubles: dict[object, str] = {}  # Empty texts, while all is well.
        self._outbox = outbox
        self._journal = journal
        self._newest_only = newest_only
        self._backlogs = {listener: deque[Update]() for listener in listeners}
        self._waiting = deque[tuple[Update, Future[None], float]]()
        self._delivered: Update | None = None
        self._disk = ThreadPoolExecutor(1, "journal")
        self._write = self._disk.submit(self._flush)
        self._thread = threading.Thread(target=self._serve, name="delivery", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns once all that was in the outbox has been delivered."""
        self._outbox.put(None)
        self._thread.join()
        self._disk.shutdown()

    def _serve(self) -> None:
        is_open = True
        while is_open or self._waiting:
            if self._waiting and self._outbox.empty():
                wait([self._waiting[0][1]], _POLL_S)
            elif update := self._outbox.get():
                self._take(update)
            else:
                is_open = False
            while self._waiting and self._is_ready(*self._waiting[0]):
                self._delivered = self._waiting.popleft()[0]
                self._deliver(self._delivered)

    def _take(self, update: Update) -> None:
        self._journal.add(update.checkpoint, update.transitions)
        if self._write.running() or self._write.done():  # One yet to begin covers this too.
            self._write = self._disk.submit(self._flush)
        if self._waiting and self._delivered:
            # It must not give away the transition that is held up, but need not hide blindness.
            status = self._delivered.status
            if update.status.state is State.UNKNOWN:
                status = replace(status, state=State.UNKNOWN, reason=update.status.reason)
            repeated = replace(self._delivered, status=status, transitions=(), prediction=None)
            self._deliver(replace(repeated, checks=dict.fromkeys(repeated.checks)))  # Now stale.
        self._waiting.append((update, self._write, time.monotonic() + _DISK_PATIENCE_S))

    def _is_ready(self, update: Update, write: Future[None], deadline_s: float) -> bool:
        if not update.transitions or write.done():
            return True
        if is_late := time.monotonic() > deadline_s:
            self.troubles["journal"] = "the journal's disk does not answer; check it"
        return is_late

    def _flush(self) -> None:
        try:
            self._journal.flush()
            self.troubles["journal"] = ""
        except OSError as error:
            self.troubles["journal"] = f"cannot write the journal ({error}); free its disk"

    def _deliver(self, update: Update) -> None:
        for listener, backlog in self._backlogs.items():
            backlog.append(update)
            try:
                while backlog:
                    listener(backlog[0])
                    backlog.popleft()
                self.troubles[listener] = ""
            except Exception as error:
                _log.debug("Delivery failed", exc_info=True)
                self.troubles[listener] = f"delivery failed, and is being retried: {error!r}"
                if not update.transitions or listener in self._newest_only:
                    backlog.pop()  # The next one says all that it did.

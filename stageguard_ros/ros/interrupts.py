"""Lets a node finish what it must before Ctrl-C ends it."""

import signal
from types import FrameType


class Interrupts:
    """Ctrl-C reaches a launched node twice, from the terminal and from launch."""

    def __init__(self, abort: bool) -> None:
        self.received = False
        self.abort = abort  # Whether to raise KeyboardInterrupt at once.
        signal.signal(signal.SIGINT, self._handle)
        signal.signal(signal.SIGTERM, self._handle)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = True
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        if self.abort:
            raise KeyboardInterrupt

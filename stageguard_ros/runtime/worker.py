"""A process of its own for one job at a time, so that a crash is blamed on that job alone."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

# Neither CUDA nor a process with threads survives a fork.
CONTEXT = multiprocessing.get_context("spawn")


class Worker(ProcessPoolExecutor):
    """The process runs `start(*arguments)` first. It ends with `stop`, or with its parent."""

    def __init__(self, start: Callable[..., object] = object, *arguments: object) -> None:
        theirs, self._lifeline = CONTEXT.Pipe(duplex=False)
        super().__init__(1, CONTEXT, partial(_start, theirs, start, arguments))

    def give_way(self, increment: int) -> None:
        """Be nicer than this process. Right after `submit`, that holds for the start-up too."""
        for pid in self._processes:
            os.setpriority(os.PRIO_PROCESS, pid, os.nice(0) + increment)

    def stop(self) -> None:
        """Even in mid-job."""
        self._lifeline.close()
        self.shutdown()


def _start(lifeline: Connection, start: Callable[..., object], arguments: Any) -> None:
    def end_when_cut() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    threading.Thread(target=end_when_cut, daemon=True).start()
    start(*arguments)

"""Caps for fuzzing, so far above the real cost that only a runaway reaches them."""

import resource
import signal
from contextlib import contextmanager

import psutil

CPU_S, MEMORY_BYTES = 20, 1 << 30


class Runaway(BaseException):
    """No `except Exception` in the code under test can hide it."""


@contextmanager
def capped():
    def interrupt(*_):
        raise Runaway

    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, interrupt)
    most = psutil.Process().memory_info().vms + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)

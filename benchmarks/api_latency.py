"""Time `StageMonitor.step` in a 50 Hz loop with two 640x480 cameras, blocking and in background.

The last line of output is JSON.
"""

import argparse
import json
import time
from collections.abc import Sequence

import numpy as np

from benchmarks.footage import EXAMPLE, Moment, moments
from stageguard_ros.api import StageMonitor
from stageguard_ros.runtime.bundle import Bundle

_LOOP_HZ = 50


def measure(footage: Sequence[Moment], background: bool) -> dict[str, float]:
    """Plays the footage in real time. Like a control loop, it skips the ticks that it misses."""
    times_s = [moment.time_s for moment in footage]
    durations_ms, transitions = [], 0
    with StageMonitor.load(background=background) as monitor:
        start_s = time.monotonic()
        while (now_s := time.monotonic() - start_s) < times_s[-1]:
            moment = footage[max(0, int(np.searchsorted(times_s, now_s, "right")) - 1)]
            began_s = time.perf_counter()
            update = monitor.step(moment.images, moment.joints)
            durations_ms.append(1000 * (time.perf_counter() - began_s))
            transitions += len(update.transitions)
            time.sleep(-(time.monotonic() - start_s) % (1 / _LOOP_HZ))
    median_ms, p99_ms = np.percentile(durations_ms, (50, 99))
    return {
        "median_ms": round(float(median_ms), 2),
        "p99_ms": round(float(p99_ms), 2),
        "longest_ms": round(max(durations_ms), 2),
        "steps": len(durations_ms),
        "transitions": transitions,
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    footage = list(moments(EXAMPLE, Bundle.open()))
    blocking, background = measure(footage, False), measure(footage, True)
    ratio = round(blocking["p99_ms"] / background["p99_ms"], 1)
    print(json.dumps({"blocking": blocking, "background": background, "p99_ratio": ratio}))


if __name__ == "__main__":
    main()

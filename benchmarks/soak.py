"""Inject every fault into the real node, round after round, and watch its memory and latency.

Run it through `scripts/loopback.sh`. The last line of output is JSON.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import rclpy

from benchmarks.footage import VGA
from benchmarks.live.faults import FAULTS, node_killed
from benchmarks.live.peer import Peer
from benchmarks.live.stand import Stand
from benchmarks.live_node import CAMERA_HZ, Latencies
from stageguard_ros.msg import Progress
from stageguard_ros.ros.allocator import keep_large_blocks
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.runtime.bundle import Bundle

_QUIET_S = 20.0
_WARM_UP_ROUNDS = 2


class Heartbeat:
    """The longest silence on `~/progress`."""

    def __init__(self, peer: Peer) -> None:
        self.reset()
        peer.node.create_subscription(Progress, "stageguard/progress", self._hear, 10)

    def reset(self) -> None:
        self.longest_s, self._heard_s = 0.0, time.monotonic()

    def _hear(self, message: Any) -> None:
        now_s = time.monotonic()
        self.longest_s, self._heard_s = max(self.longest_s, now_s - self._heard_s), now_s


def soak(stand: Stand, minutes: float) -> dict[str, Any]:
    """The node is killed in the first round alone, since a new process would hide a leak."""
    end_s, latencies = time.monotonic() + 60 * minutes, Latencies(stand.peer)
    delays_s: dict[str, list[float]] = defaultdict(list)
    heartbeat, silences_s = Heartbeat(stand.peer), defaultdict[str, float](float)
    memory_mb: list[float] = []
    latency_ms: list[float] = []
    while time.monotonic() < end_s or len(memory_mb) < _WARM_UP_ROUNDS + 2:
        for name, fault in FAULTS.items():
            if fault is node_killed and memory_mb:
                continue
            stand.recover()
            heartbeat.reset()
            delays_s[name].append(fault(stand))
            stand.recover()
            silences_s[name] = max(silences_s[name], round(heartbeat.longest_s, 2))
            stand.complete()
            stand.check()
        stand.recover()
        latency_ms.append(round(median(latencies.during(_QUIET_S)), 1))
        memory_mb.append(round(psutil.Process(stand.process.pid).memory_info().rss / 2**20, 1))
        print(f"Round {len(memory_mb)}: {memory_mb[-1]} MB, {latency_ms[-1]} ms", flush=True)
    memory_mb, latency_ms = memory_mb[_WARM_UP_ROUNDS:], latency_ms[_WARM_UP_ROUNDS:]
    third = max(1, len(memory_mb) // 3)

    def change(values: list[float]) -> float:
        return round(median(values[-third:]) / median(values[:third]) - 1, 3)

    return {
        "faults": sum(map(len, delays_s.values())),
        "events": len(stand.events),
        "goals": len(stand.results),
        "memory_growth": change(memory_mb),
        "latency_drift": change(latency_ms),
        "memory_mb": memory_mb,
        "latency_ms": latency_ms,
        "longest_to_diagnostics_s": {name: round(max(its), 2) for name, its in delays_s.items()},
        "longest_silence_s": silences_s,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()
    keep_large_blocks()
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder, closing(Peer("/soak", Path(folder))) as peer:
        settings = {"watchdog_s": NodeSettings.watchdog_s, "threads": args.threads}
        stand = Stand(peer, Bundle.open(), VGA, CAMERA_HZ, **settings)
        print(json.dumps(soak(stand, args.minutes)))


if __name__ == "__main__":
    main()

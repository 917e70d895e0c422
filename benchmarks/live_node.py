"""Feed the real node raw images at 30 Hz over DDS, and measure how it keeps up.

The first stage is done and undone all the while, so explanations are being worded. Run it through
`scripts/loopback.sh`. The last line of output is JSON.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy

from benchmarks.footage import EXAMPLE, VGA, first_advance_s, moments
from benchmarks.live.feed import Feed
from benchmarks.live.peer import Peer
from benchmarks.memory import peak_mb
from stageguard_ros.msg import Explanation, Progress
from stageguard_ros.ros.allocator import keep_large_blocks
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.sensors.intake import stamp_ns

CAMERA_HZ = 30

_WARM_UP_S = 8.0
_TURN_S = 2.0


class Latencies:
    """From a frame's stamp to the arrival of its `~/progress` message."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._heard_ms: list[float] = []
        peer.node.create_subscription(Progress, "stageguard/progress", self._note, 100)

    def during(self, duration_s: float) -> list[float]:
        self._heard_ms = []
        self._peer.wait(duration_s)
        return list(self._heard_ms)

    def _note(self, message: Any) -> None:
        if message.decided:
            self._heard_ms.append((time.time_ns() - stamp_ns(message)) / 1e6)


def measure(
    bundle: Bundle,
    seconds: float,
    recording: Path = EXAMPLE,
    advance_s: float = 0.0,
    size: tuple[int, int] = VGA,
    **parameters: Any,
) -> dict[str, Any]:
    keep_large_blocks()
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder, closing(Peer("/live", Path(folder))) as peer:
        footage = moments(recording, bundle, size)
        feed = Feed(peer.node, footage, advance_s or first_advance_s(recording), CAMERA_HZ)
        peer.node.create_timer(_TURN_S, lambda: setattr(feed, "done", not feed.done))
        latencies, worded = Latencies(peer), peer.listen(Explanation, "stageguard/explanation", 100)
        started_s = time.monotonic()
        monitor = psutil.Process(
            peer.start_monitor(model=bundle.folder, **feed.parameters, **parameters).pid
        )
        peer.until(lambda: peer.progress[-1].decided)
        start_up_s = time.monotonic() - started_s
        peer.wait(_WARM_UP_S)
        worded.clear()
        monitor.cpu_percent()
        latency_ms = latencies.during(seconds)
        return {
            "decisions_per_s": round(len(latency_ms) / seconds, 1),
            "p50_ms": round(float(np.percentile(latency_ms, 50))),
            "p99_ms": round(float(np.percentile(latency_ms, 99))),
            "start_up_s": round(start_up_s, 1),
            "cores_used": round(monitor.cpu_percent() / 100, 2),
            "peak_mb": peak_mb(monitor.pid),
            "explanations": sum(each.source == "student" for each in worded),
            "explainer_peak_mb": max((peak_mb(c.pid) for c in monitor.children()), default=0),
            "torch_loaded": any("libtorch" in area.path for area in monitor.memory_maps()),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="")
    add("--recording", type=Path, default=EXAMPLE)
    add("--advance-s", type=float, default=0.0, help="When another recording's first stage ends.")
    add("--size", type=int, nargs=2, default=VGA, metavar=("WIDTH", "HEIGHT"))
    add("--rate-hz", type=float, default=5.0)
    add("--threads", type=int, default=0)
    add("--seconds", type=float, default=60.0)
    args = parser.parse_args()
    footage = args.recording, args.advance_s, (args.size[0], args.size[1])
    settings = {"rate_hz": args.rate_hz, "threads": args.threads}
    print(json.dumps(measure(Bundle.open(args.model), args.seconds, *footage, **settings)))


if __name__ == "__main__":
    main()

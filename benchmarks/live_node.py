"""Feed the real node 640x480 images at 30 Hz over DDS, and measure how it keeps up.

Run it through `scripts/loopback.sh`. The last line of output is JSON.
"""

from __future__ import annotations

import argparse
import array
import itertools
import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from benchmarks.footage import EXAMPLE, moments
from stageguard_ros.msg import Progress
from stageguard_ros.ros.allocator import keep_large_blocks
from stageguard_ros.ros.stamps import to_header
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.sensors.intake import stamp_ns

_CAMERA_HZ = 30
_WARM_UP_S = 5.0
_MOMENTS = 30  # From the first stage, played to and fro so that the plan never finishes.


class Feed:
    def __init__(self, node: Any, bundle: Bundle, recording: Path) -> None:
        self._node = node
        self.sent: set[int] = set()
        self._cameras = {
            name: node.create_publisher(Image, name, qos_profile_sensor_data)
            for name in bundle.manifest.inputs.cameras
        }
        self._joints = node.create_publisher(JointState, "joints", qos_profile_sensor_data)
        prepared = [
            ({name: array.array("B", pixels.tobytes()) for name, pixels in images.items()}, joints)
            for images, joints in itertools.islice(moments(recording, bundle), _MOMENTS)
        ]
        self._moments = itertools.cycle(prepared + prepared[::-1])
        node.create_timer(1 / _CAMERA_HZ, self._publish)

    def _publish(self) -> None:
        images, joints = next(self._moments)
        now_ns = time.time_ns()
        self.sent.add(now_ns)
        header = to_header(now_ns)
        self._joints.publish(JointState(header=header, name=[*joints], position=[*joints.values()]))
        for name, data in images.items():
            image = Image(header=header, height=480, width=640, encoding="rgb8", step=3 * 640)
            image.data = data
            self._cameras[name].publish(image)


def measure(node: Any, feed: Feed, monitor: psutil.Process, seconds: float) -> dict[str, Any]:
    heard: list[tuple[int, int]] = []

    def note(message: Any) -> None:
        if message.decided:
            heard.append((stamp_ns(message), time.time_ns()))

    node.create_subscription(Progress, "stageguard/progress", note, 100)
    while not heard:
        rclpy.spin_once(node, timeout_sec=0.1)
        if monitor.status() == psutil.STATUS_ZOMBIE:
            sys.exit("The node did not start.")
    start_ns = time.time_ns() + int(_WARM_UP_S * 1e9)
    monitor.cpu_percent()
    while time.time_ns() < start_ns + seconds * 1e9:
        rclpy.spin_once(node, timeout_sec=0.1)

    stamps, arrivals = np.array([each for each in heard if each[1] >= start_ns]).T
    latency_ms = (arrivals - stamps) / 1e6
    status = Path(f"/proc/{monitor.pid}/status").read_text()
    return {
        "decisions": len(stamps),
        "decisions_per_s": round((len(stamps) - 1) / ((arrivals[-1] - arrivals[0]) / 1e9), 2),
        "share_on_a_new_frame": len(feed.sent & set(stamps.tolist())) / len(stamps),
        "p50_ms": round(float(np.percentile(latency_ms, 50))),
        "p99_ms": round(float(np.percentile(latency_ms, 99))),
        "peak_mb": int(status.split("VmHWM:")[1].split()[0]) // 1024,
        "cores_used": round(monitor.cpu_percent() / 100, 2),
        "torch_loaded": any("libtorch" in area.path for area in monitor.memory_maps()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="")
    parser.add_argument("--recording", type=Path, default=EXAMPLE)
    parser.add_argument("--seconds", type=float, default=60.0)
    args = parser.parse_args()
    keep_large_blocks()
    bundle = Bundle.open(args.model)
    rclpy.init(args=[])
    node = rclpy.create_node("benchmark")
    feed = Feed(node, bundle, args.recording)
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "model": bundle.folder,
            "journal": f"{folder}/journal.json",
            "camera_topics": ",".join(bundle.manifest.inputs.cameras),
            "joint_topics": "joints",
        }
        command = [sys.executable, "-m", "stageguard_ros.ros.node", "--ros-args"]
        command += [part for name, value in settings.items() for part in ("-p", f"{name}:={value}")]
        with subprocess.Popen(command) as monitor:
            try:
                result = measure(node, feed, psutil.Process(monitor.pid), args.seconds)
            finally:
                monitor.send_signal(signal.SIGINT)
    print(json.dumps(result))


if __name__ == "__main__":
    main()

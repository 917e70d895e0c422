"""Play the example to the real node at 30 Hz and 640x480, deciding at 5 Hz and at every frame.

Run it through `scripts/loopback.sh`. The last line of output is JSON.
"""

import argparse
import itertools
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from PIL import Image
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.msg import JointState

from benchmarks.footage import EXAMPLE, moments
from benchmarks.live.feed import image_message
from benchmarks.live.peer import Peer
from benchmarks.live_node import CAMERA_HZ, Latencies
from benchmarks.memory import peak_mb
from stageguard_ros.ros.allocator import keep_large_blocks
from stageguard_ros.ros.conversions import to_header
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.srv import StartEpisode

Messages = dict[str, Any]  # By topic.

_WARM_UP_S = 4.0
_SAME_TIME_S = 0.5


def at_camera_rate(bundle: Bundle) -> Iterator[Messages]:
    """Between the example's frames come blends of them, so that every picture is new."""
    for before, after in itertools.pairwise(moments(EXAMPLE, bundle)):
        count = round((after.time_s - before.time_s) * CAMERA_HZ)
        for share in np.arange(count) / count:
            angles = [a + share * (after.joints[name] - a) for name, a in before.joints.items()]
            messages = {"joints": JointState(name=[*before.joints], position=angles)}
            for camera in before.images:
                first, second = (Image.fromarray(each.images[camera]) for each in (before, after))
                messages[camera] = image_message(np.asarray(Image.blend(first, second, share)))
            yield messages


def play(bundle: Bundle, footage: Sequence[Messages], **parameters: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, closing(Peer("/rate", Path(folder))) as peer:
        cameras, latencies = bundle.manifest.inputs.cameras, Latencies(peer)
        kinds = {"joints": JointState, **dict.fromkeys(cameras, ImageMessage)}
        publishers = {
            topic: peer.node.create_publisher(kind, topic, qos_profile_sensor_data)
            for topic, kind in kinds.items()
        }
        queue: Iterator[Messages] = itertools.repeat(footage[0])

        def publish() -> None:
            header = to_header(time.time_ns())
            for topic, message in next(queue, footage[-1]).items():
                message.header = header
                publishers[topic].publish(message)

        peer.node.create_timer(1 / CAMERA_HZ, publish)
        parameters |= {"camera_topics": ",".join(cameras), "joint_topics": "joints"}
        node = psutil.Process(peer.start_monitor(model=bundle.folder, **parameters).pid)
        peer.until(lambda: peer.progress[-1].decided)
        peer.wait(_WARM_UP_S)
        assert peer.call(StartEpisode, "start_episode").success
        peer.transitions.clear()
        node.cpu_percent()
        queue, seconds = iter(footage), len(footage) / CAMERA_HZ
        latency_ms = latencies.during(seconds)
        return {
            "decisions_per_s": round(len(latency_ms) / seconds, 1),
            "p50_ms": round(float(np.percentile(latency_ms, 50))),
            "p99_ms": round(float(np.percentile(latency_ms, 99))),
            "cores_used": round(node.cpu_percent() / 100, 2),
            "peak_mb": peak_mb(node.pid),
            "events": [(round(time_s, 2), kind, stage) for time_s, kind, stage in peer.events],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=0)
    threads, bundle = parser.parse_args().threads, Bundle.open()
    keep_large_blocks()
    rclpy.init(args=[])
    footage = [*at_camera_rate(bundle)]
    usual, fast = (play(bundle, footage, rate_hz=hz, threads=threads) for hz in (5.0, 30.0))
    is_same = len(usual["events"]) == len(fast["events"]) and all(
        ours[1:] == theirs[1:] and abs(ours[0] - theirs[0]) <= _SAME_TIME_S
        for ours, theirs in zip(usual["events"], fast["events"], strict=True)
    )
    print(json.dumps({"at_5_hz": usual, "at_30_hz": fast, "same_events": is_same}))


if __name__ == "__main__":
    main()

"""Audit a 640x480, 30 Hz bag and one ten times as long, and compare memory and time.

The last line of output is JSON.
"""

import argparse
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.footage import EXAMPLE, moments
from stageguard_ros.core.samples import NS_PER_S, Pixels
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.sensors.intake import COMPRESSED_IMAGE, IMAGE, JOINT_STATE

_CAMERA_HZ = 30
_MOMENTS = 30


def _image_fields(pixels: Pixels, raw: bool) -> tuple[Any, ...]:
    if raw:
        return 480, 640, "rgb8", 0, 3 * 640, pixels.ravel()
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=90)
    return "jpeg", np.frombuffer(jpeg.getvalue(), np.uint8)


def write_bag(path: Path, bundle: Bundle, seconds: int, raw: bool) -> None:
    """The start of the shipped recording, to and fro, so that every frame has to be judged."""
    store, kind, none = (
        get_typestore(Stores.ROS2_HUMBLE),
        IMAGE if raw else COMPRESSED_IMAGE,
        np.empty(0),
    )
    steps = [
        [("/joint_states", JOINT_STATE, ([*m.joints], np.array([*m.joints.values()]), none, none))]
        + [(f"/camera/{name}/image", kind, _image_fields(p, raw)) for name, p in m.images.items()]
        for m in itertools.islice(moments(EXAMPLE, bundle), _MOMENTS)
    ]
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        topics = {t: bag.add_connection(t, k, typestore=store) for t, k, _ in steps[0]}
        for tick, step in zip(range(seconds * _CAMERA_HZ), itertools.cycle(steps + steps[::-1])):
            now_ns = NS_PER_S + tick * NS_PER_S // _CAMERA_HZ
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(now_ns, NS_PER_S))
            header = store.types["std_msgs/msg/Header"](stamp, "")
            for topic, name, fields in step:
                message = store.types[name](header, *fields)
                bag.write(topics[topic], now_ns, store.serialize_cdr(message, name))


def measure(bundle: Bundle, seconds: int, raw: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder) / "bag", bundle, seconds, raw)
        command = [sys.executable, "-m", "stageguard_ros", "audit", f"{folder}/bag"]
        started_s = time.monotonic()
        audit = subprocess.Popen([*command, "--out", f"{folder}/out"], stdout=sys.stderr)
        _, status, usage = os.wait4(audit.pid, 0)
        took_s = time.monotonic() - started_s
    if status:
        sys.exit("The audit failed.")
    return {"bag_s": seconds, "took_s": round(took_s, 1), "peak_mb": usage.ru_maxrss // 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="Length of the short bag.")
    parser.add_argument("--raw", action="store_true", help="rgb8, at 55 MB a second, and not JPEG.")
    args = parser.parse_args()
    bundle = Bundle.open()
    short, long = (measure(bundle, times * args.seconds, args.raw) for times in (1, 10))
    ratios = {
        "memory_ratio": round(long["peak_mb"] / short["peak_mb"], 2),
        "time_ratio": round(long["took_s"] / short["took_s"], 1),
        "times_real_time": round(long["bag_s"] / long["took_s"], 2),
    }
    print(json.dumps({"short": short, "long": long, **ratios}))


if __name__ == "__main__":
    main()

"""Time one decision, from 640x480 frames to the event, for the student and three rivals.

Each runs alone, in a process of its own, on the same threads. The last line of output is JSON.
"""

import argparse
import itertools
import json
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.footage import EXAMPLE, first_advance_s, moments
from benchmarks.memory import peak_mb
from benchmarks.speed.paths import Decide, MonitorPath
from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.onnx_runtime import default_threads
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

NAMES = ("student", "eager", "generate", "sarm_shaped")

_MOMENTS = 20
_SLOW_SHARE = 0.01  # `generate` makes this share of the others' decisions.
_WARM_UP_SHARE = 0.05


def time_one(name: str, settings: BackendSettings, count: int) -> dict[str, Any]:
    bundle, result = Bundle.open(), dict[str, Any]()
    end_s = first_advance_s(EXAMPLE) - 1
    footage = [*itertools.takewhile(lambda m: m.time_s < end_s, moments(EXAMPLE, bundle))]
    footage, started_s = footage[-_MOMENTS:], time.perf_counter()
    decide: Decide
    if name == "student":
        student = BundleStudent(bundle, settings)
        decide, result["backend"] = (
            MonitorPath(student, bundle, footage),
            student.backend.description,
        )
    else:
        import torch

        from benchmarks.speed import rivals

        torch.set_num_threads(settings.threads)
        if name == "eager":
            student = BundleStudent(bundle, backend=(backend := rivals.EagerBackend(bundle)))
            decide, result["gflop"] = (
                MonitorPath(student, bundle, footage),
                backend.operations / 1e9,
            )
        elif name == "generate":
            decide, count = rivals.generate(bundle, footage), max(3, round(_SLOW_SHARE * count))
        else:
            decide = rivals.sarm_shaped(footage)
    decide(0)
    result["start_up_s"] = round(time.perf_counter() - started_s, 1)
    result |= _time(decide, len(footage), count) | {"peak_mb": peak_mb()}
    if name == "eager":
        result["matrix_gflop_per_s"] = round(rivals.matrix_rate() / 1e9)
    return result


def _time(decide: Decide, length: int, count: int) -> dict[str, Any]:
    order = itertools.cycle([*range(1, length), *range(length - 2, -1, -1)])
    for number in itertools.islice(order, round(_WARM_UP_SHARE * count)):
        decide(number)
    (steps_s := getattr(decide, "steps_s", {})).clear()
    times_s = []
    for number in itertools.islice(order, count):
        started_s = time.perf_counter()
        decide(number)
        times_s.append(time.perf_counter() - started_s)
    p50_ms, p99_ms = (1000 * np.percentile(times_s, [50, 99])).round(2).tolist()
    shares = {step: round(spent_s / sum(times_s), 3) for step, spent_s in steps_s.items()}
    return {"p50_ms": p50_ms, "p99_ms": p99_ms, "decisions": count, "shares": shares}


def describe(results: dict[str, dict[str, Any]]) -> str:
    student = results["student"]
    columns = {"p50_ms": "Median, ms", "p99_ms": "p99, ms", "peak_mb": "Peak MB"}
    columns["start_up_s"] = "Start-up, s"
    rows = [
        [name, *(str(its[key]) for key in columns), f"{its['p50_ms'] / student['p50_ms']:.1f}"]
        for name, its in results.items()
    ]
    shares = {**student["shares"], "the rest": 1 - sum(student["shares"].values())}
    lines = [
        markdown(["Path", *columns.values(), "Times the student's"], rows),
        f"Back end: {student['backend']}, on {student['threads']} threads",
        "The student's time: " + ", ".join(f"{k} {share:.0%}" for k, share in shares.items()),
        f"Share of the machine's matrix rate: {student['share_of_matrix_rate']:.0%}",
        f"Over DDS: {student.get('over_dds', 'not measured')}",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--decisions", type=int, default=200)
    parser.add_argument("--dds-seconds", type=float, default=20.0, help="0 leaves DDS out.")
    args = parser.parse_args()
    settings, results = BackendSettings(threads=args.threads), {}
    BundleStudent(Bundle.open(), settings).close()  # Whatever is cached is built now.
    for name in NAMES:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[name] = pool.submit(time_one, name, settings, args.decisions).result()
    student, eager = results["student"], results["eager"]
    rate = 1000 * eager["gflop"] / student["p50_ms"] / eager["matrix_gflop_per_s"]
    student.update(threads=args.threads, share_of_matrix_rate=round(rate, 2))
    if args.dds_seconds and find_spec("rclpy"):
        from benchmarks.live_node import measure

        student["over_dds"] = measure(Bundle.open(), args.dds_seconds, threads=args.threads)
    print(describe(results), json.dumps(results), sep="\n")


if __name__ == "__main__":
    main()

"""One path of the speed benchmark, in a process of its own. It answers a line of JSON with a line.

The release runs this file too, so at the top it imports only what both have under the same name.
"""

import itertools
import json
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.footage import EXAMPLE, Moment, first_advance_s, moments
from benchmarks.memory import peak_mb
from benchmarks.speed.paths import Decide, MonitorPath
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

MOMENTS = 20


def moving_footage(bundle: Bundle) -> list[Moment]:
    """The arm reaches for the stove's knob, so each camera's picture is new at every moment."""
    end_s = first_advance_s(EXAMPLE) - 1
    return [*itertools.takewhile(lambda m: m.time_s < end_s, moments(EXAMPLE, bundle))][-MOMENTS:]


def start(
    name: str, bundle: Bundle, footage: list[Moment], threads: int, folder: Path
) -> tuple[Decide, dict[str, Any]]:
    """Also returns what there is to say of the path."""
    if name in ("student", "released"):
        student = BundleStudent(bundle, BackendSettings(threads=threads))
        return MonitorPath(student, bundle, footage), {"backend": student.backend.description}
    if name.startswith("resnet"):
        from benchmarks.speed.resnet import resnet_path

        return resnet_path(folder / f"{name}.onnx", footage, threads), {}

    import torch

    from benchmarks.speed import rivals

    torch.set_num_threads(threads)
    if name == "eager":
        student = BundleStudent(bundle, backend=(backend := rivals.EagerBackend(bundle)))
        rates = {
            "gflop": backend.operations / 1e9,
            "matrix_gflop_per_s": rivals.matrix_rate() // 1e9,
        }
        return MonitorPath(student, bundle, footage), rates
    if name == "generate":
        return rivals.generate(bundle, footage), {}
    return rivals.sarm_shaped(footage), {}


def main() -> None:
    name, threads, folder = sys.argv[1:]
    answers, sys.stdout = sys.stdout, sys.stderr
    footage = moving_footage(bundle := Bundle.open())
    started_s = time.perf_counter()
    decide, facts = start(name, bundle, footage, int(threads), Path(folder))
    decide(0)
    facts["start_up_s"] = round(time.perf_counter() - started_s, 1)
    print(json.dumps(facts), file=answers, flush=True)
    for line in sys.stdin:
        (steps_s := getattr(decide, "steps_s", {})).clear()
        times_s, cpu_s = [], time.process_time()
        for number in json.loads(line):
            started_s = time.perf_counter()
            decide(number)
            times_s.append(time.perf_counter() - started_s)
        answer = {"times_s": times_s, "cpu_s": time.process_time() - cpu_s, "steps_s": steps_s}
        print(json.dumps({**answer, "peak_mb": peak_mb()}), file=answers, flush=True)


if __name__ == "__main__":
    main()

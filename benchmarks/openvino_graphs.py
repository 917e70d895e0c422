"""Time the shipped student's graphs in OpenVINO, beside the CPU back end.

It needs `pip install openvino nncf`, which StageGuard does not use.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import nncf
import numpy as np
import openvino

from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.runtime.backends.base import BackendSettings, Tensors
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.backends.onnx_runtime import default_threads
from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.bundle import Bundle

Run = Callable[[Tensors], Tensors]

_OUTPUTS = {"vision": "tokens", "decision": "answers"}
_TURNS, _RUNS = 10, 20


def in_openvino(bundle: Bundle, graph: str, threads: int) -> dict[str, Run]:
    core, path = openvino.Core(), bundle.folder / bundle.manifest.graphs[graph].onnx
    cases = nncf.Dataset(reference_cases(bundle, graph))
    models = {
        "fp32": core.read_model(path),
        "8-bit weights": nncf.compress_weights(core.read_model(path)),
        "8 bits, static": nncf.quantize(
            core.read_model(path), cases, model_type=nncf.ModelType.TRANSFORMER
        ),
    }
    config = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    return {f"OpenVINO, {k}": core.compile_model(its, "CPU", config) for k, its in models.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=default_threads())
    threads, bundle, rows = parser.parse_args().threads, Bundle.open(), []
    ours = open_backend(bundle, BackendSettings("cpu", threads=threads))
    for graph, output in _OUTPUTS.items():
        runs: dict[str, Run] = {ours.description: partial(ours.run, graph)}
        runs |= in_openvino(bundle, graph, threads)
        cases = reference_cases(bundle, graph)
        wanted = np.array([each[output] for each in reference_cases(bundle, graph, "out")])
        times_s: dict[str, list[float]] = {name: [] for name in runs}
        for name in [name for name in runs for _ in range(_RUNS)] * _TURNS:
            started_s = time.perf_counter()
            runs[name](cases[0])
            times_s[name].append(time.perf_counter() - started_s)
        for name, run in runs.items():
            error = np.abs([run(case)[output] for case in cases] - wanted).max() / np.ptp(wanted)
            rows.append([graph, name, f"{1000 * np.median(times_s[name]):.1f}", f"{error:.1%}"])
    print(markdown(["Graph", "Back end", "Median, ms", "Largest error"], rows))


if __name__ == "__main__":
    main()

"""ONNX Runtime, on CUDA or the CPU."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import Inputs, Tensors
from stageguard_ros.runtime.backends.cache import cache_path, read_intact, store
from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.bundle import Bundle

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
_DEFAULT_THREADS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads() -> int:
    return min(_DEFAULT_THREADS, usable_cores())


def _quantised(bundle: Bundle, graph: str) -> bytes:
    path = cache_path(bundle, graph, "int8", ".onnx")
    if not (model := read_intact(path)):
        from stageguard_ros.runtime.backends.quantisation import to_eight_bits

        source = bundle.folder / bundle.manifest.graphs[graph].onnx
        model = to_eight_bits(source, reference_cases(bundle, graph))
        with suppress(OSError):  # Without a cache, each start takes a few seconds longer.
            store(path, model)
    return model


class OnnxRuntimeBackend:
    def __init__(
        self, bundle: Bundle, device: str, threads: int, eight_bit: Sequence[str] = ()
    ) -> None:
        """`eight_bit` names the graphs to quantise."""
        extra = "gpu" if device == "cuda" else "cpu"
        try:
            import onnxruntime
        except ImportError as error:
            raise StageGuardError(
                f"ONNX Runtime does not import ({error}); install StageGuard's `{extra}` extra"
            ) from error
        provider = _PROVIDERS[device]
        if provider not in onnxruntime.get_available_providers():
            raise StageGuardError(
                "this ONNX Runtime has no CUDA support; replace onnxruntime with onnxruntime-gpu"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or default_threads()
        # Between decisions the cores belong to the robot's other processes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.warnings: list[str] = []
        self._sessions: dict[str, Any] = {}
        for name, files in bundle.manifest.graphs.items():
            model = _quantised(bundle, name) if name in eight_bit else bundle.folder / files.onnx
            session = onnxruntime.InferenceSession(model, options, providers=[provider])
            # Left alone, ONNX Runtime moves to the CPU with no more than a log line.
            session.disable_fallback()
            if provider not in session.get_providers():
                raise StageGuardError(
                    "ONNX Runtime could not start CUDA; check the driver, CUDA and cuDNN versions"
                )
            self._sessions[name] = session
        bits = f", 8-bit {' and '.join(eight_bit)}" if eight_bit else ""
        self.description = f"{device} (ONNX Runtime {onnxruntime.__version__}{bits})"

    def run(self, graph: str, inputs: Inputs) -> Tensors:
        session = self._sessions[graph]
        names = [output.name for output in session.get_outputs()]
        arrays = {name: np.asarray(given) for name, given in inputs.items()}
        return dict(zip(names, session.run(names, arrays), strict=True))

    def close(self) -> None:
        self._sessions.clear()

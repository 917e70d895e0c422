"""ONNX Runtime, on CUDA or the CPU."""

import io
import os
from collections.abc import Sequence
from contextlib import redirect_stdout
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


def session_options(onnxruntime: Any, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or default_threads()
    # Threads spin between operators, but between decisions the cores are the robot's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def _quantised(bundle: Bundle, graph: str) -> bytes:
    path = cache_path(bundle, graph, "int8", ".onnx")
    if not (model := read_intact(path)):
        from stageguard_ros.runtime.backends.quantisation import to_eight_bits

        source = bundle.folder / bundle.manifest.graphs[graph].onnx
        # A verdict must not depend on which other stages are asked about.
        model = to_eight_bits(source, reference_cases(bundle, graph), by_token=graph == "decision")
        store(path, model)
    return model


def _preload_cuda(onnxruntime: Any) -> str:
    """pip's CUDA and cuDNN are on no search path. Returns what ONNX Runtime says is missing."""
    with redirect_stdout(io.StringIO()) as printed:  # Our own output may be JSON.
        if hasattr(onnxruntime, "preload_dlls"):  # From 1.21.
            onnxruntime.preload_dlls()
    return printed.getvalue().partition("\n")[0]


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
        missing = _preload_cuda(onnxruntime) if device == "cuda" else ""
        options = session_options(onnxruntime, threads)
        self.warnings: list[str] = []
        self.eight_bit = tuple(eight_bit)
        self._sessions: dict[str, Any] = {}
        for name, files in bundle.manifest.graphs.items():
            model = _quantised(bundle, name) if name in eight_bit else bundle.folder / files.onnx
            # Left alone, ONNX Runtime moves to the CPU with no more than a printed line.
            session = onnxruntime.InferenceSession(model, options, [provider], enable_fallback=0)
            session.disable_fallback()
            if provider not in session.get_providers():
                raise StageGuardError(
                    f"ONNX Runtime could not start CUDA ({missing or 'its log says why'}); "
                    "install StageGuard's `gpu` extra, or `gpu-cu12` for a driver before r580"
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

"""ONNX Runtime, on CUDA or the CPU."""

from __future__ import annotations

import os
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.bundle import Bundle

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
_DEFAULT_THREADS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxRuntimeBackend:
    def __init__(self, bundle: Bundle, device: str, threads: int) -> None:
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
        options.intra_op_num_threads = threads or min(_DEFAULT_THREADS, usable_cores())
        # Between decisions the cores belong to the robot's other processes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._sessions: dict[str, Any] = {}
        for name, files in bundle.manifest.graphs.items():
            session = onnxruntime.InferenceSession(
                str(bundle.folder / files.onnx), options, providers=[provider]
            )
            # Left alone, ONNX Runtime moves to the CPU with no more than a log line.
            session.disable_fallback()
            if provider not in session.get_providers():
                raise StageGuardError(
                    "ONNX Runtime could not start CUDA; check the driver, CUDA and cuDNN versions"
                )
            self._sessions[name] = session
        self.description = f"{device} (ONNX Runtime {onnxruntime.__version__})"

    def run(self, graph: str, inputs: Tensors) -> Tensors:
        session = self._sessions[graph]
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, dict(inputs)), strict=True))

    def close(self) -> None:
        self._sessions.clear()

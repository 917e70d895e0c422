"""The few CUDA runtime calls that executing an engine takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError


class Cuda:
    """The current GPU, one stream on it, and the memory allocated through this object."""

    def __init__(self) -> None:
        try:
            from cuda.bindings import runtime
        except ImportError as error:
            raise StageGuardError(
                "CUDA's Python bindings do not import; install StageGuard's `gpu` extra"
            ) from error
        self._runtime = runtime
        self._allocations: list[int] = []
        device = self._call("cudaGetDeviceProperties", self._call("cudaGetDevice"))
        name = device.name.decode(errors="replace").strip("\0 ")
        self.gpu = f"{name} sm{device.major}{device.minor}"
        self.stream = self._call("cudaStreamCreate")

    def allocate(self, size: int) -> int:
        self._allocations.append(int(self._call("cudaMalloc", size)))
        return self._allocations[-1]

    def upload(self, address: int, array: np.ndarray) -> None:
        kind = self._runtime.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._call("cudaMemcpyAsync", address, array.ctypes.data, array.nbytes, kind, self.stream)

    def download(self, array: np.ndarray, address: int) -> None:
        kind = self._runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._call("cudaMemcpyAsync", array.ctypes.data, address, array.nbytes, kind, self.stream)

    def synchronize(self) -> None:
        self._call("cudaStreamSynchronize", self.stream)

    def close(self) -> None:
        while self._allocations:
            self._call("cudaFree", self._allocations.pop())
        self._call("cudaStreamDestroy", self.stream)

    def _call(self, function: str, *arguments: Any) -> Any:
        try:
            status, *results = getattr(self._runtime, function)(*arguments)
        except RuntimeError as error:  # The bindings raise this when a library does not load.
            raise StageGuardError(f"{function} failed ({error}); check CUDA's install") from error
        if status != self._runtime.cudaError_t.cudaSuccess:
            raise StageGuardError(f"{function} failed with {status.name}; check the GPU and driver")
        return results[0] if results else None

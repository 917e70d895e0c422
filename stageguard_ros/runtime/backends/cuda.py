"""The CUDA runtime calls that executing an engine takes."""

import ctypes
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError

_FIXES = {
    "cudaErrorInsufficientDriver": (
        "install driver r580 or later, or for an older one StageGuard's `gpu-cu12` extra"
    )
}


class Cuda:
    """The current GPU, one stream on it, and all that is made through this object."""

    def __init__(self) -> None:
        try:
            from cuda.bindings import runtime
        except ImportError as error:
            raise StageGuardError(
                "CUDA's Python bindings do not import; install the `gpu` or `jetson` extra"
            ) from error
        self._runtime = runtime
        self._made = ExitStack()
        device = self._call("cudaGetDeviceProperties", self._call("cudaGetDevice"))
        name = device.name.decode(errors="replace").strip("\0 ")
        self.gpu = f"{name} sm{device.major}{device.minor}"
        self.stream = self._make(
            "cudaStreamCreateWithFlags", "cudaStreamDestroy", runtime.cudaStreamNonBlocking
        )
        # Waiting on the stream itself would spin, and take a core from the robot.
        flags = runtime.cudaEventBlockingSync | runtime.cudaEventDisableTiming
        self._finished = self._make("cudaEventCreateWithFlags", "cudaEventDestroy", flags)

    def allocate(self, size: int) -> int:
        return int(self._make("cudaMalloc", "cudaFree", size))

    def pinned(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """Page-locked host memory. It must not be touched after `close`."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        address = int(self._make("cudaMallocHost", "cudaFreeHost", size))
        return np.frombuffer((ctypes.c_byte * size).from_address(address), dtype).reshape(shape)

    def upload(self, address: int, array: np.ndarray) -> None:
        self._copy(address, array.ctypes.data, array.nbytes, "HostToDevice")

    def download(self, array: np.ndarray, address: int) -> None:
        self._copy(array.ctypes.data, address, array.nbytes, "DeviceToHost")

    def move(self, target: int, source: int, size: int) -> None:
        self._copy(target, source, size, "DeviceToDevice")

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Record what `enqueue` puts on the stream as a CUDA graph. Returns what replays it."""
        mode = self._runtime.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self._call("cudaStreamBeginCapture", self.stream, mode)
        try:
            enqueue()
        finally:
            graph = self._make("cudaStreamEndCapture", "cudaGraphDestroy", self.stream)
        runnable = self._make("cudaGraphInstantiate", "cudaGraphExecDestroy", graph, 0)
        return partial(self._call, "cudaGraphLaunch", runnable, self.stream)

    def synchronize(self) -> None:
        self._call("cudaEventRecord", self._finished, self.stream)
        self._call("cudaEventSynchronize", self._finished)

    def close(self) -> None:
        with self._made, suppress(StageGuardError):
            self.synchronize()  # A copy may still be under way.

    def _copy(self, target: int, source: int, size: int, direction: str) -> None:
        kind = getattr(self._runtime.cudaMemcpyKind, f"cudaMemcpy{direction}")
        self._call("cudaMemcpyAsync", target, source, size, kind, self.stream)

    def _make(self, maker: str, destroyer: str, *arguments: Any) -> Any:
        handle = self._call(maker, *arguments)
        self._made.callback(self._destroy, destroyer, handle)
        return handle

    def _destroy(self, destroyer: str, handle: Any) -> None:
        with suppress(StageGuardError):  # After a fault every call fails, and the fault matters.
            self._call(destroyer, handle)

    def _call(self, function: str, *arguments: Any) -> Any:
        try:
            status, *results = getattr(self._runtime, function)(*arguments)
        except RuntimeError as error:  # The bindings raise this when a library does not load.
            raise StageGuardError(f"{function} failed ({error}); check CUDA's install") from error
        if status != self._runtime.cudaError_t.cudaSuccess:
            self._runtime.cudaGetLastError()  # Left unread, TensorRT would take it for its own.
            fix = _FIXES.get(status.name, "check the GPU and driver")
            raise StageGuardError(f"{function} failed with {status.name}; {fix}")
        return results[0] if results else None

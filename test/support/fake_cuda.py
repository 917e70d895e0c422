"""Stands in for `cuda.bindings.runtime`, and objects to what the real one would do wrong quietly.

Work waits in the stream until an event after it is awaited, so a missing wait shows.
"""

import ctypes
import enum
from collections import Counter
from functools import partial
from types import SimpleNamespace

import numpy as np

_ERRORS = "cudaErrorInsufficientDriver", "cudaErrorStreamCaptureInvalidated"
Status = enum.IntEnum("Status", ["cudaSuccess", *_ERRORS], start=0)
OK = Status.cudaSuccess


class FakeCuda:
    cudaError_t = Status
    cudaStreamNonBlocking = cudaEventBlockingSync = 1
    cudaEventDisableTiming = 2
    cudaStreamCaptureMode = SimpleNamespace(cudaStreamCaptureModeThreadLocal=1)
    cudaMemcpyKind = SimpleNamespace(
        cudaMemcpyHostToDevice=("pinned", "device"),
        cudaMemcpyDeviceToHost=("device", "pinned"),
        cudaMemcpyDeviceToDevice=("device", "device"),
    )

    def __init__(self):
        self.live, self.calls, self.uploaded = {}, Counter(), 0
        self.queue, self.capturing, self.can_capture = [], None, True

    def view(self, address, size, kind="device"):
        for start, (its_kind, block) in self.live.items():
            if its_kind == kind and start <= address <= start + block.size - size:
                return block[address - start : address - start + size]
        raise AssertionError(f"{size} bytes lie in no block of {kind} memory")

    def enqueue(self, stream, work):
        assert self.live[stream][0] == "stream"
        (self.queue if self.capturing is None else self.capturing).append(work)
        return (OK,)

    def _make(self, kind, thing):
        assert self.capturing is None, "this call would invalidate the capture"
        self.calls[kind] += 1
        handle = thing.ctypes.data if isinstance(thing, np.ndarray) else self.calls.total()
        self.live[handle] = kind, thing
        return OK, handle

    def _free(self, kind, handle):
        assert not self.queue, "work in the stream may still need this"
        assert self.live.pop(handle)[0] == kind
        return (OK,)

    def cudaGetDevice(self):
        return OK, 0

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=b"Fake GPU", major=8, minor=7)

    def cudaGetLastError(self):
        return (OK,)

    def cudaStreamCreateWithFlags(self, flags):
        return self._make("stream", None)

    def cudaStreamDestroy(self, stream):
        return self._free("stream", stream)

    def cudaEventCreateWithFlags(self, flags):
        assert flags & self.cudaEventBlockingSync, "waiting for this event would spin"
        return self._make("event", [0])

    def cudaEventDestroy(self, event):
        return self._free("event", event)

    def cudaEventRecord(self, event, stream):
        assert self.capturing is None
        self.live[event][1][0] = len(self.queue)
        return (OK,)

    def cudaEventSynchronize(self, event):
        for _ in range(self.live[event][1][0]):
            self.queue.pop(0)()
        self.live[event][1][0] = 0
        return (OK,)

    def cudaMalloc(self, size):
        return self._make("device", np.full(size, 255, np.uint8))

    def cudaFree(self, devPtr):
        return self._free("device", devPtr)

    def cudaMallocHost(self, size):
        return self._make("pinned", np.full(size, 255, np.uint8))

    def cudaFreeHost(self, ptr):
        return self._free("pinned", ptr)

    def cudaMemcpyAsync(self, dst, src, count, kind, stream):
        for address, side in zip((src, dst), kind, strict=True):
            self.view(address, count, side)
        self.uploaded += count * (kind[0] == "pinned")
        return self.enqueue(stream, partial(ctypes.memmove, dst, src, count))

    def cudaStreamBeginCapture(self, stream, mode):
        assert self.capturing is None
        self.capturing = []
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        captured, self.capturing = self.capturing, None
        if not self.can_capture:
            return Status.cudaErrorStreamCaptureInvalidated, None
        return self._make("graph", captured)

    def cudaGraphDestroy(self, graph):
        return self._free("graph", graph)

    def cudaGraphInstantiate(self, graph, flags):
        return self._make("runnable", self.live[graph][1])

    def cudaGraphExecDestroy(self, graphExec):
        return self._free("runnable", graphExec)

    def cudaGraphLaunch(self, graphExec, stream):
        kind, works = self.live[graphExec]
        assert kind == "runnable"
        self.calls["replay"] += 1
        return self.enqueue(stream, lambda: [work() for work in works])

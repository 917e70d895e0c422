"""Native TensorRT, 10.3 to 11."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.backends.cuda import Cuda
from stageguard_ros.runtime.backends.engines import Engines, import_tensorrt
from stageguard_ros.runtime.bundle import Bundle


@dataclass(frozen=True)
class _Binding:
    name: str
    host: np.ndarray
    address: int
    is_input: bool


class _Executor:
    """One engine. Its shapes are static, so buffers are allocated and bound once."""

    def __init__(self, trt: Any, cuda: Cuda, engine: Any) -> None:
        self._cuda = cuda
        self._engine = engine  # It must outlive its context.
        self._context = engine.create_execution_context()
        if self._context is None:
            raise StageGuardError("TensorRT could not create a context; free some GPU memory")
        self._bindings = []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = engine.get_tensor_shape(name), trt.nptype(engine.get_tensor_dtype(name))
            host = np.empty(tuple(shape), dtype)
            address = cuda.allocate(host.nbytes)
            if not self._context.set_tensor_address(name, address):
                raise StageGuardError(f"TensorRT refused the buffer of {name}; use backend cuda")
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            self._bindings.append(_Binding(name, host, address, is_input))

    def run(self, inputs: Tensors) -> Tensors:
        outputs = [binding for binding in self._bindings if not binding.is_input]
        for binding in self._bindings:
            if binding.is_input:
                binding.host[...] = inputs[binding.name]
                self._cuda.upload(binding.address, binding.host)
        if not self._context.execute_async_v3(int(self._cuda.stream)):
            raise StageGuardError("TensorRT could not run the engine; its log says why")
        for binding in outputs:
            self._cuda.download(binding.host, binding.address)
        self._cuda.synchronize()
        return {binding.name: binding.host.copy() for binding in outputs}


class TensorRtBackend:
    def __init__(self, bundle: Bundle, precision: str) -> None:
        trt = import_tensorrt()
        self._cuda = Cuda()
        self._executors: dict[str, _Executor] = {}
        self.engines = Engines(bundle, trt, self._cuda.gpu, precision)
        self.description = f"tensorrt (TensorRT {trt.__version__}, {self._cuda.gpu}, {precision})"
        try:
            self._runtime = trt.Runtime(self.engines.logger)
            for graph in bundle.manifest.graphs:
                self._executors[graph] = _Executor(trt, self._cuda, self._deserialize(graph))
        except BaseException:
            self.close()
            raise

    def run(self, graph: str, inputs: Tensors) -> Tensors:
        return self._executors[graph].run(inputs)

    def close(self) -> None:
        self._executors.clear()
        self._cuda.close()

    def _deserialize(self, graph: str) -> Any:
        for rebuild in (False, True):
            engine = self._runtime.deserialize_cuda_engine(self.engines.load(graph, rebuild))
            if engine is not None:
                return engine
        raise StageGuardError(
            f"TensorRT cannot load the {graph} engine that it has just built; "
            "check that its libraries and Python package have one version"
        )

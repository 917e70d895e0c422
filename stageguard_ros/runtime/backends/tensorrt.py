"""Native TensorRT, 10.3 to 11."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import Backend, Inputs, Tensors
from stageguard_ros.runtime.backends.cuda import Cuda
from stageguard_ros.runtime.backends.engines import Engines, import_tensorrt
from stageguard_ros.runtime.backends.feature_cache import FeatureCache
from stageguard_ros.runtime.bundle import Bundle

_FEATURES = "tokens"  # The vision graph's output that comes back in later windows.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Binding:
    host: np.ndarray
    address: int


class _Executor:
    """One engine. Its shapes are static, so buffers are allocated and bound once."""

    def __init__(self, trt: Any, cuda: Cuda, engine: Any) -> None:
        self.inputs: dict[str, _Binding] = {}
        self.outputs: dict[str, _Binding] = {}
        self._cuda = cuda
        self._engine = engine  # It must outlive its context.
        self._context = engine.create_execution_context()
        if self._context is None:
            raise StageGuardError("TensorRT could not create a context; free some GPU memory")
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = engine.get_tensor_shape(name), trt.nptype(engine.get_tensor_dtype(name))
            host = cuda.pinned(tuple(shape), dtype)
            binding = _Binding(host, cuda.allocate(host.nbytes))
            if not self._context.set_tensor_address(name, binding.address):
                raise StageGuardError(f"TensorRT refused the buffer of {name}; use backend cuda")
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            (self.inputs if is_input else self.outputs)[name] = binding
        self._replay: Any = None

    def run(self) -> Tensors:
        """The first run is a plain one, in which TensorRT does set-up that cannot be captured."""
        (self._replay or self._enqueue)()
        self._cuda.synchronize()
        if self._replay is None:
            try:
                self._replay = self._cuda.capture(self._enqueue)
            except StageGuardError as error:
                _log.warning("No CUDA graph, so decisions take a little longer: %s", error)
                self._replay = self._enqueue
        return {name: binding.host.copy() for name, binding in self.outputs.items()}

    def close(self) -> None:
        """At once, since `_replay` makes a cycle that only the garbage collector would break."""
        self._replay = self._context = self._engine = None

    def _enqueue(self) -> None:
        if not self._context.execute_async_v3(int(self._cuda.stream)):
            raise StageGuardError("TensorRT could not run the engine; its log says why")
        for binding in self.outputs.values():
            self._cuda.download(binding.host, binding.address)


class TensorRtBackend(Backend):
    def __init__(self, bundle: Bundle, precision: str, rebuild: bool = False) -> None:
        trt = import_tensorrt()
        self._cuda = Cuda()
        self._executors: dict[str, _Executor] = {}
        self._feature_cache: FeatureCache | None = None
        self.engines = Engines(bundle, trt, self._cuda.gpu, precision)
        self.description = f"tensorrt (TensorRT {trt.__version__}, {self._cuda.gpu}, {precision})"
        self.warnings: list[str] = []
        try:
            self._runtime = trt.Runtime(self.engines.logger)
            for graph in bundle.manifest.graphs:
                executor = _Executor(trt, self._cuda, self._deserialize(graph, rebuild))
                self._executors[graph] = executor
                if features := executor.outputs.get(_FEATURES):
                    self._feature_cache = FeatureCache(self._cuda, features.host.nbytes)
        except BaseException:
            self.close()
            raise

    def run(self, graph: str, inputs: Inputs) -> Tensors:
        executor = self._executors[graph]
        for name, binding in executor.inputs.items():
            if isinstance(given := inputs[name], tuple):
                self._stack(binding, given)
            else:
                binding.host[...] = given
                self._cuda.upload(binding.address, binding.host)
        outputs = executor.run()
        if self._feature_cache and _FEATURES in outputs:
            self._feature_cache.put(outputs[_FEATURES], executor.outputs[_FEATURES].address)
        return outputs

    def close(self) -> None:
        while self._executors:
            self._executors.popitem()[1].close()
        self._cuda.close()

    def _stack(self, binding: _Binding, rows: tuple[np.ndarray, ...]) -> None:
        for index, (row, host) in enumerate(zip(rows, binding.host, strict=True)):
            address = binding.address + index * host.nbytes
            if not (self._feature_cache and self._feature_cache.take(row, address)):
                host[...] = row
                self._cuda.upload(address, host)

    def _deserialize(self, graph: str, rebuild: bool) -> Any:
        for anew in sorted({rebuild, True}):
            engine = self._runtime.deserialize_cuda_engine(self.engines.load(graph, anew))
            if engine is not None:
                return engine
        raise StageGuardError(
            f"TensorRT cannot load the {graph} engine that it has just built; "
            "check that its libraries and Python package have one version"
        )

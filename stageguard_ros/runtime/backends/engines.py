"""Builds TensorRT engines, and caches them by all that they depend on."""

import importlib
import logging
import re
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.cache import cache_path, read_intact, store
from stageguard_ros.runtime.backends.half_precision import to_half_precision
from stageguard_ros.runtime.bundle import Bundle

_OLDEST = (10, 3)

_log = logging.getLogger(__name__)


def import_tensorrt(module: str = "tensorrt") -> Any:
    try:
        trt = importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise StageGuardError(
            f"{module} does not import ({error}); use JetPack's, or install it with pip"
        ) from error
    version = tuple(int(part) for part in re.findall(r"\d+", trt.__version__)[:2])
    if module == "tensorrt" and version < _OLDEST:
        raise StageGuardError(f"TensorRT {trt.__version__} is too old; install 10.3 or later")
    return trt


class Engines:
    """One bundle's engines for one TensorRT, GPU and precision."""

    def __init__(self, bundle: Bundle, trt: Any, gpu: str, precision: str) -> None:
        self.logger = trt.Logger(trt.Logger.ERROR)
        self.reused = False
        self._bundle = bundle
        self._trt = trt
        self._gpu = gpu
        self._precision = precision

    def path(self, graph: str) -> Path:
        variant = f"{self._trt.__name__} {self._trt.__version__} {self._gpu} {self._precision}"
        return cache_path(self._bundle, graph, variant, ".engine")

    def load(self, graph: str, rebuild: bool = False) -> bytes:
        """The serialized engine, built if the cache has no intact one."""
        if not rebuild and (engine := read_intact(self.path(graph))):
            self.reused = True
            return engine
        _log.info("Building the %s engine; on a Jetson this can take minutes", graph)
        store(self.path(graph), engine := self._build(graph))
        return engine

    def _build(self, graph: str) -> bytes:
        trt, source = self._trt, self._bundle.folder / self._bundle.manifest.graphs[graph].onnx
        builder = trt.Builder(self.logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self.logger)
        if self._precision == "fp16":
            parsed = parser.parse(to_half_precision(source))
        else:
            parsed = parser.parse_from_file(str(source))
        if not parsed:
            errors = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
            raise StageGuardError(f"TensorRT cannot parse {source} ({errors}); use backend cuda")
        engine = builder.build_serialized_network(network, builder.create_builder_config())
        if engine is None:
            raise StageGuardError(
                f"TensorRT could not build the {graph} engine; its log above says why. "
                "Free some GPU memory, or use backend cuda"
            )
        return bytes(engine)

"""Opens the back end that was asked for, once it reproduces the bundle's reference outputs."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TypeVar

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.runtime.backends.base import Backend, BackendSettings
from stageguard_ros.runtime.backends.hardware import has_gpu
from stageguard_ros.runtime.backends.onnx_runtime import OnnxRuntimeBackend
from stageguard_ros.runtime.backends.reference import WrongOutputError, check_reference
from stageguard_ros.runtime.backends.tensorrt import TensorRtBackend
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import DECIDING, INSTRUCTIONS

BY_PREFERENCE = ("tensorrt", "cuda", "cpu")

B = TypeVar("B", bound=Backend)

_log = logging.getLogger(__name__)


def open_backend(
    bundle: Bundle, settings: BackendSettings, graphs: Sequence[str] = DECIDING
) -> Backend:
    bundle = bundle.with_graphs(graphs)
    if settings.backend != "auto":
        return _open(settings.backend, bundle, settings)
    refusals, is_gpu_passed_over = [], has_gpu()
    for name in BY_PREFERENCE:
        try:
            backend = _open(name, bundle, settings)
        except StageGuardError as error:
            refusals.append(str(error))
            is_gpu_passed_over |= isinstance(error.__cause__, WrongOutputError)
            _log.debug("Passed over %s", error)
            continue
        if refusals and is_gpu_passed_over:
            backend.warnings.append(
                f"running on {name}, which is slower, though there is an NVIDIA GPU. Passed over "
                f"{'. Passed over '.join(refusals)}. Set backend to {name} if that is intended"
            )
            _log.warning("The student is %s", backend.warnings[-1])
        return backend
    raise StageGuardError("no back end works:\n  " + "\n  ".join(refusals))


def open_tensorrt(bundle: Bundle, precision: str) -> TensorRtBackend:
    """Cached engines that miss the reference are built anew. If fp16 still misses, fp32 is used."""
    try:
        return _checked_engines(bundle, precision)
    except WrongOutputError as error:
        if precision == "fp32":
            raise
        problem = error.problem
    backend = _checked_engines(bundle, "fp32")
    backend.warnings.append(
        f"running in fp32, which is slower, because in fp16 {problem}; "
        "set precision to fp32 to skip this at start-up"
    )
    _log.warning("TensorRT is %s", backend.warnings[-1])
    return backend


def _checked_engines(bundle: Bundle, precision: str) -> TensorRtBackend:
    backend = TensorRtBackend(bundle, precision)
    try:
        return _checked(backend, bundle)
    except WrongOutputError:
        if not backend.engines.reused:
            raise
    _log.warning("The cached engines give wrong outputs, so they are built again")
    return _checked(TensorRtBackend(bundle, precision, rebuild=True), bundle)


def _open_onnx_runtime(device: str, bundle: Bundle, settings: BackendSettings) -> Backend:
    """A graph that misses the reference in 8 bits runs in fp32."""
    graphs = bundle.manifest.graphs
    # Words never survive 8 bits, and an older decision graph reads them itself.
    wanted = ("vision", "decision") if INSTRUCTIONS in graphs else ("vision",)
    quantise = settings.quantise and device == "cpu" and find_spec("onnx")
    eight_bit = [name for name in wanted if quantise and name in graphs]
    while True:
        try:
            return _checked(OnnxRuntimeBackend(bundle, device, settings.threads, eight_bit), bundle)
        except WrongOutputError as error:
            if error.graph not in eight_bit:
                raise
            eight_bit.remove(error.graph)
            _log.info("Using fp32, because in 8 bits %s", error.problem)


def _checked(backend: B, bundle: Bundle) -> B:
    try:
        check_reference(backend, bundle)
    except BaseException:
        backend.close()
        raise
    return backend


def _open(name: str, bundle: Bundle, settings: BackendSettings) -> Backend:
    with located(f"back end {name}"):
        try:
            if name == "tensorrt":
                return open_tensorrt(bundle, settings.precision)
            return _open_onnx_runtime(name, bundle, settings)
        except StageGuardError:
            raise
        except Exception as error:
            raise StageGuardError(f"failed to start ({error}); try another back end") from error

"""Opens the back end that was asked for, and holds it to the bundle's reference outputs."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.runtime.backends.base import Backend, BackendSettings, Tensors
from stageguard_ros.runtime.backends.onnx_runtime import OnnxRuntimeBackend
from stageguard_ros.runtime.backends.tensorrt import TensorRtBackend
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import DECIDING, REFERENCE

# The largest error allowed in an output, as a share of that output's range in the reference.
_TOLERANCE = 0.02

_log = logging.getLogger(__name__)


def open_backend(
    bundle: Bundle, settings: BackendSettings, graphs: Sequence[str] = DECIDING
) -> Backend:
    bundle = bundle.with_graphs(graphs)
    if settings.backend != "auto":
        return _open(settings.backend, bundle, settings)
    refusals = []
    for name in ("tensorrt", "cuda", "cpu"):
        try:
            backend = _open(name, bundle, settings)
        except StageGuardError as error:
            refusals.append(str(error))
            # Missing software is normal. A GPU that gives wrong answers is not.
            wrong = isinstance(error.__cause__, WrongOutputError)
            _log.log(logging.WARNING if wrong else logging.DEBUG, "Passed over %s", error)
        else:
            return backend
    raise StageGuardError("no back end works:\n  " + "\n  ".join(refusals))


class WrongOutputError(StageGuardError):
    pass


def check_reference(backend: Backend, bundle: Bundle) -> None:
    """Run every reference case. Keys are `graph/in/name` and `graph/out/name`, a case a row."""
    reference = load_file(bundle.folder / REFERENCE)

    def part(prefix: str) -> Tensors:
        return {k.removeprefix(prefix): v for k, v in reference.items() if k.startswith(prefix)}

    for graph in bundle.manifest.graphs:
        inputs, outputs = part(f"{graph}/in/"), part(f"{graph}/out/")
        for case in range(len(next(iter(inputs.values())))):
            got = backend.run(graph, {name: rows[case] for name, rows in inputs.items()})
            for name, rows in outputs.items():
                error = np.abs(got[name] - rows[case]).max() / max(float(np.ptp(rows)), 1.0)
                if not error <= _TOLERANCE:
                    raise WrongOutputError(
                        f"the {graph} graph misses the bundle's reference outputs by {error:.1%} "
                        f"({_TOLERANCE:.0%} is allowed); use precision fp32 or another back end"
                    )


def _open(name: str, bundle: Bundle, settings: BackendSettings) -> Backend:
    with located(f"back end {name}"):
        backend: Backend | None = None
        try:
            if name == "tensorrt":
                backend = TensorRtBackend(bundle, settings.precision)
            else:
                backend = OnnxRuntimeBackend(bundle, name, settings.threads)
            check_reference(backend, bundle)
        except Exception as error:
            if backend:
                backend.close()
            if isinstance(error, StageGuardError):
                raise
            raise StageGuardError(f"failed to start ({error}); try another back end") from error
    return backend

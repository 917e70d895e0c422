"""Holds a back end to the outputs that the trained model gave for real inputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import Backend, Tensors
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import REFERENCE

# The largest error allowed in an output, as a share of that output's range in the reference.
_TOLERANCE = 0.02
_EIGHT_BIT_TOLERANCE = 0.05  # A probability near a half moves that far with a fifth of a logit.
# The verifier's logits can rest on one patch, so no mean evens out their rounding.
_OWN_TOLERANCES = {"verified": 0.08, "objections": 0.08}
_LEAST_RANGES = {"verified": 8.0}  # From not done to done, though two images may show only one.


class Deviation(NamedTuple):
    """Of one output in one case, as shares of that output's range."""

    graph: str
    output: str
    error: float
    allowed: float


class WrongOutputError(StageGuardError):
    def __init__(self, graph: str, error: float, allowed: float = _TOLERANCE) -> None:
        self.graph = graph
        self.problem = (
            f"the {graph} graph misses the bundle's reference outputs by {error:.1%} "
            f"({allowed:.0%} is allowed)"
        )
        super().__init__(f"{self.problem}; use another back end")


def reference_cases(bundle: Bundle, graph: str, side: str = "in") -> list[Tensors]:
    """The file's keys are `graph/in/name` and `graph/out/name`, with a row for each case."""
    stored, prefix = load_file(bundle.folder / REFERENCE), f"{graph}/{side}/"
    arrays = {k.removeprefix(prefix): v for k, v in stored.items() if k.startswith(prefix)}
    return [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]


def check_reference(backend: Backend, bundle: Bundle) -> None:
    for graph, _, error, allowed in deviations(backend, bundle):
        if not error <= allowed:
            raise WrongOutputError(graph, error, allowed)


def deviations(backend: Backend, bundle: Bundle) -> Iterator[Deviation]:
    for graph in bundle.manifest.graphs:
        inputs, outputs = (reference_cases(bundle, graph, side) for side in ("in", "out"))
        usual = _EIGHT_BIT_TOLERANCE if graph in backend.eight_bit else _TOLERANCE
        ranges = {
            name: max(float(np.ptp([each[name] for each in outputs])), _LEAST_RANGES.get(name, 1.0))
            for name in outputs[0]
        }
        # The first case comes twice, since only a second run replays a CUDA graph.
        for case in (*range(len(inputs)), 0):
            got = backend.run(graph, inputs[case])
            for name, wanted in outputs[case].items():
                error = float(np.abs(got[name] - wanted).max() / ranges[name])
                yield Deviation(graph, name, error, _OWN_TOLERANCES.get(name, usual))

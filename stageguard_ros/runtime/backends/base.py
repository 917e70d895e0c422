"""What a back end is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stageguard_ros.core.settings import Schema, setting

Tensors = Mapping[str, np.ndarray]
# A tuple is stacked. Its rows may be earlier outputs, which a GPU need not be sent again.
Inputs = Mapping[str, np.ndarray | tuple[np.ndarray, ...]]


class Backend(Protocol):
    """A bundle's graphs, loaded and ready. One thread at a time may use it."""

    description: str
    warnings: list[str]
    eight_bit: tuple[str, ...] = ()  # The graphs that it has quantised.

    def run(self, graph: str, inputs: Inputs) -> Tensors:
        """The outputs by name. They belong to the caller, and no later run changes them."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class BackendSettings(Schema):
    backend: str = setting(
        "auto",
        "What runs the student. `auto` takes the first of the others that works.",
        choices=("auto", "tensorrt", "cuda", "cpu"),
    )
    precision: str = setting(
        "fp16", "Precision of TensorRT's matrix products.", choices=("fp16", "fp32")
    )
    quantise: bool = setting(
        True, "On the CPU, run a graph in 8 bits if that reproduces the reference."
    )
    threads: int = setting(0, "CPU threads for inference. 0 means up to four.", (0, 256))

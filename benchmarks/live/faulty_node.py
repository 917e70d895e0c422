"""The real node, whose inference misbehaves as a file beside its journal says."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from stageguard_ros.ros import node
from stageguard_ros.runtime.backends.base import Inputs, Tensors
from stageguard_ros.runtime.backends.onnx_runtime import OnnxRuntimeBackend

ORDERS = "inference"
STUCK = "stuck"  # This file appears once an inference hangs.


def main() -> int:
    journal = next(each for each in sys.argv if each.startswith("journal:="))
    orders = Path(journal.partition(":=")[2]).with_name(ORDERS)
    sound = OnnxRuntimeBackend.run

    def run(self: Any, graph: str, inputs: Inputs) -> Tensors:
        outputs = sound(self, graph, inputs)
        order = orders.read_text() if graph == "decision" else ""
        if order == "throw":
            raise RuntimeError("injected")
        if order == "nan":
            return {name: each * np.nan for name, each in outputs.items()}
        if order == "hang":
            orders.with_name(STUCK).touch()
            while orders.read_text() == "hang":
                time.sleep(0.02)
            # The worst that a late answer could say.
            return {name: np.ones_like(each) for name, each in outputs.items()}
        return outputs

    OnnxRuntimeBackend.run = run  # type: ignore[method-assign]
    return node.main()


if __name__ == "__main__":
    sys.exit(main())

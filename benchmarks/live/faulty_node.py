"""The real node, whose inference, disk or publisher misbehaves as a file by its journal says."""

import errno
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.publisher import Publisher

from stageguard_ros.msg import Transition
from stageguard_ros.ros import node
from stageguard_ros.runtime.backends.base import Inputs, Tensors
from stageguard_ros.runtime.backends.onnx_runtime import OnnxRuntimeBackend

ORDERS = "inference"
STUCK = "stuck"  # This file appears once an inference or the disk hangs.


def main() -> int:
    journal = next(each for each in sys.argv if each.startswith("journal:="))
    orders = Path(journal.partition(":=")[2]).with_name(ORDERS)
    sound, sync, send = OnnxRuntimeBackend.run, os.fsync, Publisher.publish

    def hang_on(order: str) -> None:
        if orders.read_text() == order:
            orders.with_name(STUCK).touch()
        while orders.read_text() == order:
            time.sleep(0.02)

    def run(self: Any, graph: str, inputs: Inputs) -> Tensors:
        outputs = sound(self, graph, inputs)
        order = orders.read_text() if graph == "decision" else ""
        if order == "throw":
            raise RuntimeError("injected")
        if order == "nan":
            return {name: each * np.nan for name, each in outputs.items()}
        if order == "hang":
            hang_on("hang")
            # The worst that a late answer could say.
            return {name: np.ones_like(each) for name, each in outputs.items()}
        return outputs

    def fsync(descriptor: Any) -> None:
        if orders.read_text() == "full disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        hang_on("stuck disk")
        sync(descriptor)

    def publish(self: Any, message: Any) -> None:
        if isinstance(message, Transition) and orders.read_text() == "cannot publish":
            orders.with_name(STUCK).touch()
            raise RuntimeError("injected")
        send(self, message)

    OnnxRuntimeBackend.run = run  # type: ignore[method-assign]
    os.fsync, Publisher.publish = fsync, publish  # type: ignore[assignment]
    return node.main()


if __name__ == "__main__":
    sys.exit(main())

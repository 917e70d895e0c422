"""Rewrites a graph's large products to 8 bits, for ONNX Runtime on the CPU."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.backends.graph_file import load_graph

_FLOAT = TensorProto.FLOAT
_SMALLEST_SIDE = 512  # Narrower matrices are the trained ones, and cost little.
_LARGEST_WEIGHT = 63  # With more, the sums of a CPU without VNNI saturate.


def to_eight_bits(path: Path, cases: Sequence[Tensors]) -> bytes:
    """A transformer's few huge channels would leave no levels for the rest.

    So each channel is centred and scaled by what it does in `cases`, and the weights make up for
    that. The range is still found anew for each token, so a strange image is not clipped.
    """
    model = load_graph(path)
    graph = _Rewriter(model.graph)
    users = defaultdict(list)
    for node in model.graph.node:
        weight = graph.weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is not None and len(weight.dims) == 2 and min(weight.dims) >= _SMALLEST_SIDE:
            users[node.input[0]].append(node)
    seen = _activations(path, list(users), cases)
    for node in model.graph.node:
        name = node.input[0] if node.input else ""
        if node not in users.get(name, ()):
            graph.nodes.append(node)
        elif name in seen:
            graph.replace(name, users[name], seen.pop(name))
    model.graph.CopyFrom(graph.finished())
    return bytes(model.SerializeToString())


def _activations(path: Path, names: list[str], cases: Sequence[Tensors]) -> dict[str, Floats]:
    """[row, channel] for each name."""
    model = load_graph(path)
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    runs = [session.run(names, dict(case)) for case in cases]
    return {
        name: np.concatenate([each.reshape(-1, each.shape[-1]) for each in its])
        for name, *its in zip(names, *runs, strict=True)
    }


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[Any] = []
        self._graph = graph

    def replace(self, name: str, products: Sequence[Any], seen: Floats) -> None:
        matrices = [numpy_helper.to_array(self.weights[node.input[1]]) for node in products]
        centre = seen.mean(axis=0)
        reach = np.abs(seen - centre).max(axis=0)
        reach += 0.1 * reach.mean() + 1e-6
        scale = np.sqrt(reach / (np.max([np.abs(m).max(axis=1) for m in matrices], axis=0) + 1e-6))
        even = self._add("Mul", self._add("Sub", name, centre), 1 / scale)
        largest = self._add("ReduceMax", self._add("Abs", even), np.array([-1]))
        largest = self._add("Max", largest, np.array(1e-6, np.float32))
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        levels = self._add("QuantizeLinear", self._add("Div", even, largest), step, zero)
        for node, matrix in zip(products, matrices, strict=True):
            scaled = matrix * scale[:, None]
            steps = np.abs(scaled).max(axis=0) / _LARGEST_WEIGHT + 1e-12
            rounded = (scaled / steps).round().astype(np.int8)
            sums = self._add("Cast", self._add("MatMulInteger", levels, rounded, zero), to=_FLOAT)
            product = self._add("Mul", self._add("Mul", sums, step * steps), largest)
            self._add("Add", product, np.einsum("i,ij->j", centre, matrix))
            self.nodes[-1].output[0] = node.output[0]

    def finished(self) -> Any:
        used = {name for node in self.nodes for name in node.input}
        kept = [tensor for name, tensor in self.weights.items() if name in used]
        graph = self._graph
        return helper.make_graph(self.nodes, graph.name, graph.input, graph.output, kept)

    def _add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output, names = f"eight_bits.{len(self.nodes)}", []
        for number, each in enumerate(inputs):
            names.append(each if isinstance(each, str) else f"{output}.{number}")
            if not isinstance(each, str):
                self.weights[names[-1]] = numpy_helper.from_array(each, names[-1])
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

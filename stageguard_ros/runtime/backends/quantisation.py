"""Rewrites a graph's large products to 8 bits, for ONNX Runtime on the CPU."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from stageguard_ros.core.samples import Floats
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.backends.graph_file import load_graph

_FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
_FEWEST_WEIGHTS = 90_000  # Smaller matrices cost little.
_LARGEST_WEIGHT = 63  # With more, the sums of a CPU without VNNI saturate.
_STEP, _ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)


def to_eight_bits(path: Path, cases: Sequence[Tensors], by_token: bool) -> bytes:
    """A transformer's few huge channels would leave no levels for the rest.

    So each channel is centred and scaled by what it does in `cases`, and the weights make up for
    that. The range is still found anew at each run, so a strange input is not clipped. `by_token`
    is slower, but keeps one token's rounding from depending on another's.
    """
    model = load_graph(path)
    graph = _Rewriter(model.graph, by_token)
    users = defaultdict(list)
    for node in model.graph.node:
        weight = graph.weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is not None and len(weight.dims) == 2 and np.prod(weight.dims) >= _FEWEST_WEIGHTS:
            users[node.input[0]].append(node)
    seen = _activations(path, list(users), cases)
    for node in model.graph.node:
        name = node.input[0] if node.input else ""
        if name in seen and node in users[name]:
            graph.replace(name, users[name], seen.pop(name))
        else:
            graph.keep(node)
    model.graph.CopyFrom(graph.finished())
    model.opset_import.append(helper.make_opsetid(_FUSED, 1))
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
    """Every operator is a pass over memory, so what can be folded into a constant is."""

    def __init__(self, graph: Any, by_token: bool) -> None:
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self._graph, self._by_token = graph, by_token
        self._nodes: list[Any] = []
        self._replaced: set[str] = set()

    def keep(self, node: Any) -> None:
        if node.output[0] not in self._replaced:
            self._nodes.append(node)

    def replace(self, name: str, products: Sequence[Any], seen: Floats) -> None:
        matrices = [self._constant(node.input[1]) for node in products]
        centre = seen.mean(axis=0)
        reach = np.abs(seen - centre).max(axis=0)
        reach += 0.1 * reach.mean() + 1e-6
        scale = np.sqrt(reach / (np.max([np.abs(m).max(axis=1) for m in matrices], axis=0) + 1e-6))
        even = self._evened(name, centre, scale)
        if self._by_token:
            largest = self._add("ReduceMax", self._add("Abs", even), np.array([-1]))
            largest = self._add("Max", largest, np.array(1e-6, np.float32))
            levels = self._add("QuantizeLinear", self._add("Div", even, largest), _STEP, _ZERO)
        for node, matrix in zip(products, matrices, strict=True):
            scaled = matrix * scale[:, None]
            steps = np.abs(scaled).max(axis=0) / _LARGEST_WEIGHT + 1e-12
            rounded = (scaled / steps).round().astype(np.int8)
            output, bias = self._with_bias(node.output[0], len(steps))
            bias = bias + np.einsum("i,ij->j", centre, matrix)
            if self._by_token:
                factors = levels, rounded, _STEP, steps, _ZERO
                product = self._add("MatMulIntegerToFloat", *factors, domain=_FUSED)
                self._add("Add", self._add("Mul", product, largest), bias)
            else:
                self._add("DynamicQuantizeMatMul", even, rounded, steps, "", bias, domain=_FUSED)
            self._nodes[-1].output[0] = output
            self._replaced |= {node.output[0], output}

    def finished(self) -> Any:
        """Without the nodes and weights that nothing reads any more."""
        graph, nodes = self._graph, []
        used = {each.name for each in graph.output}
        for node in reversed(self._nodes):
            if not used.isdisjoint(node.output):
                used.update(node.input)
                nodes.append(node)
        kept = [tensor for name, tensor in self.weights.items() if name in used]
        return helper.make_graph(nodes[::-1], graph.name, graph.input, graph.output, kept)

    def _evened(self, name: str, centre: Floats, scale: Floats) -> str:
        (maker,) = (node for node in self._graph.node if name in node.output)
        if maker.op_type != "LayerNormalization":
            return self._add("Mul", self._add("Sub", name, centre), 1 / scale)
        gain, shift = map(self._constant, maker.input[1:])
        even = self._add(maker.op_type, maker.input[0], gain / scale, (shift - centre) / scale)
        self._nodes[-1].attribute.extend(maker.attribute)
        return even

    def _with_bias(self, product: str, width: int) -> tuple[str, Floats]:
        """The name of the product once its bias is added, and that bias."""
        readers = [node for node in self._graph.node if product in node.input]
        if [node.op_type for node in readers] == ["Add"]:
            added = self.weights.get(readers[0].input[1])
            if added is not None and added.dims == [width]:
                return readers[0].output[0], self._constant(added.name)
        return product, np.zeros(width, np.float32)

    def _constant(self, name: str) -> Floats:
        return numpy_helper.to_array(self.weights[name])

    def _add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output, names = f"eight_bits.{len(self._nodes)}", []
        for number, each in enumerate(inputs):
            names.append(each if isinstance(each, str) else f"{output}.{number}")
            if not isinstance(each, str):
                self.weights[names[-1]] = numpy_helper.from_array(each, names[-1])
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

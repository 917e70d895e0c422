"""Puts fp16 into a graph, since TensorRT 11 takes its precision from nowhere else."""

from pathlib import Path

import numpy as np

from stageguard_ros.core.errors import StageGuardError

_PRODUCTS = ("MatMul", "Gemm", "Conv")


def to_half_precision(path: Path) -> bytes:
    """The graph with its products by weights in fp16, which is nearly all of the arithmetic.

    Norms, attention, rotary angles and the residual stream stay in fp32, where fp16 overflows.
    """
    try:
        from onnx import TensorProto, helper, numpy_helper

        from stageguard_ros.runtime.backends.graph_file import load_graph
    except ImportError as error:
        raise StageGuardError(
            "fp16 needs the onnx package; install StageGuard's `gpu` extra or use fp32"
        ) from error
    model = load_graph(path)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes, halves = [], {}

    def halved(name: str) -> str:
        if name not in halves:
            halves[name] = f"{name}.fp16"
            if name in weights:
                values = numpy_helper.to_array(weights[name]).astype(np.float16)
                weights[halves[name]] = numpy_helper.from_array(values, halves[name])
            else:
                nodes.append(
                    helper.make_node("Cast", [name], [halves[name]], to=TensorProto.FLOAT16)
                )
        return str(halves[name])

    for node in graph.node:
        if node.op_type in _PRODUCTS and node.input[1] in weights:
            output, product = node.output[0], f"{node.output[0]}.product"
            node.input[:], node.output[:] = [halved(name) for name in node.input], [product]
            nodes += [node, helper.make_node("Cast", [product], [output], to=TensorProto.FLOAT)]
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in weights.items() if name in used]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return bytes(model.SerializeToString())

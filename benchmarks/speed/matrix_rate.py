"""How fast this machine multiplies 8-bit matrices in ONNX Runtime, at best."""

import timeit

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from stageguard_ros.runtime.backends.onnx_runtime import session_options

_SIDE = 1024


def eight_bit_rate(threads: int) -> float:
    """Operations a second, with a product and a sum counting as two."""
    rng, shape = np.random.default_rng(0), (_SIDE, _SIDE)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["sums"])],
        "product",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, shape)],
        [numpy_helper.from_array(rng.integers(-63, 64, shape, np.int8), "weights")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), session_options(onnxruntime, threads), ["CPUExecutionProvider"]
    )
    rows = {"rows": rng.integers(0, 256, shape, np.uint8)}
    return 2 * _SIDE**3 / min(timeit.repeat(lambda: session.run(None, rows), number=1, repeat=30))

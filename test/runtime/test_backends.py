import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.backends.engines import Engines
from stageguard_ros.runtime.backends.half_precision import to_half_precision
from support.fake_gpu import FakeGpu


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path, bundle):
    monkeypatch.setenv("STAGEGUARD_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])


@pytest.fixture
def gpu(monkeypatch, no_gpu):
    return FakeGpu(monkeypatch)


def describe(bundle, **settings):
    backend = open_backend(bundle, BackendSettings(**settings))
    backend.close()
    return backend.description


def test_auto_takes_the_cpu_where_there_is_nothing_better(bundle):
    assert describe(bundle).startswith("cpu")


@pytest.mark.parametrize(("name", "cause"), [("tensorrt", "not import"), ("cuda", "no CUDA")])
def test_a_back_end_asked_for_by_name_never_falls_back(bundle, name, cause):
    with pytest.raises(StageGuardError, match=f"back end {name}: .*{cause}"):
        describe(bundle, backend=name)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_runtimes_own_silent_fall_back_is_caught(bundle, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda _: ["CPU"])
    with pytest.raises(StageGuardError, match="could not start CUDA"):
        describe(bundle, backend="cuda")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_tensorrt_reproduces_the_reference_and_frees_its_memory(bundle, gpu, precision):
    description = describe(bundle, precision=precision)
    assert description == f"tensorrt (TensorRT 10.3.0, Fake GPU sm87, {precision})"
    assert (gpu.builds, gpu.memory) == (2, {})


@pytest.mark.parametrize("distort", [lambda x: x * 0.9, lambda x: x * np.nan])
def test_a_bad_engine_is_caught_by_the_reference(bundle, gpu, distort, caplog):
    gpu.distort = distort
    with pytest.raises(StageGuardError, match="misses the bundle's reference outputs"):
        describe(bundle, backend="tensorrt")
    assert describe(bundle).startswith("cpu")
    assert "Passed over back end tensorrt" in caplog.text
    assert gpu.memory == {}


def test_engines_are_reused_until_damaged_or_refused(bundle, gpu, cli, tmp_path):
    assert "reproduces the reference" in cli("compile", "--model", bundle.folder).out
    describe(bundle)
    assert gpu.builds == 2
    next(tmp_path.glob("engines/decision*")).write_bytes(b"cut")
    gpu.refuse_next_engine = True
    describe(bundle, backend="tensorrt")
    assert gpu.builds == 4


def test_an_engine_belongs_to_its_graph_version_gpu_and_precision(bundle, gpu):
    def path(graph="vision", name="Orin", precision="fp16"):
        return Engines(bundle, gpu.trt, name, precision).path(graph)

    paths = {path(), path(graph="decision"), path(name="Thor"), path(precision="fp32")}
    gpu.trt.__version__ = "11.0.0"
    assert len(paths | {path()}) == 5


def test_an_old_tensorrt_is_refused(bundle, gpu):
    gpu.trt.__version__ = "8.6.2"
    with pytest.raises(StageGuardError, match=r"install 10\.3"):
        describe(bundle, backend="tensorrt")


@pytest.mark.parametrize("graph", ["vision", "decision"])
def test_fp16_graphs_keep_all_but_their_products_in_fp32(bundle, graph):
    model = onnx.load_from_string(to_half_precision(bundle.folder / f"{graph}.onnx"))
    inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.value_info
    halves = {v.name for v in inferred if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    users = {node.op_type for node in model.graph.node if halves & set(node.input)}
    assert {"MatMul"} < users <= {"MatMul", "Gemm", "Conv", "Cast"}
    assert max(entry.version for entry in model.opset_import) == 18

import errno
import sys
from itertools import islice

import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.footage import EXAMPLE, moments
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.lpu import LpuWindow
from stageguard_ros.runtime.backends import cache, feature_cache, quantisation
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.backends.engines import Engines
from stageguard_ros.runtime.backends.half_precision import to_half_precision
from stageguard_ros.runtime.backends.hardware import has_gpu
from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.sensors.preprocess import shrink
from support.fake_gpu import FakeGpu
from support.machines import become


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path, bundle):
    monkeypatch.setenv("STAGEGUARD_CACHE", str(tmp_path))
    become("no GPU", monkeypatch, tmp_path)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])


@pytest.fixture
def gpu(monkeypatch, no_gpu):
    return FakeGpu(monkeypatch)


def describe(bundle, **settings):
    backend = open_backend(bundle, BackendSettings(**settings))
    backend.close()
    return backend.description


def test_auto_quietly_takes_the_cpu_where_there_is_nothing_better(bundle, caplog):
    backend = open_backend(bundle, BackendSettings(quantise=False))
    assert backend.description.startswith("cpu")
    assert (backend.warnings, caplog.text) == ([], "")


@pytest.mark.parametrize("machine", ["no driver", "desktop", "wsl", "jetson"])
def test_a_gpu_is_found_unless_it_is_hidden(machine, monkeypatch, tmp_path):
    become(machine, monkeypatch, tmp_path)
    assert has_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not has_gpu()


def test_auto_says_why_it_passes_over_a_gpu(bundle, gpu, monkeypatch, tmp_path, caplog):
    become("desktop", monkeypatch, tmp_path)
    gpu.cuda.cudaGetDevice = lambda: (gpu.cuda.cudaError_t.cudaErrorInsufficientDriver, None)
    (warning,) = BundleStudent(bundle, BackendSettings(quantise=False)).check(bundle.task())
    assert warning.startswith("running on cpu")
    assert "tensorrt: cudaGetDevice failed with cudaErrorInsufficientDriver" in warning
    assert "r580" in warning
    assert "cuda: this ONNX Runtime has no CUDA support" in warning
    assert warning in caplog.text
    assert open_backend(bundle, BackendSettings("cpu", quantise=False)).warnings == []


@pytest.mark.parametrize(("name", "cause"), [("tensorrt", "not import"), ("cuda", "no CUDA")])
def test_a_back_end_asked_for_by_name_never_falls_back(bundle, name, cause):
    with pytest.raises(StageGuardError, match=f"back end {name}: .*{cause}"):
        describe(bundle, backend=name)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_runtimes_own_silent_fall_back_is_caught(bundle, monkeypatch, capsys):
    missing = "Failed to load libcudnn.so.9"
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print(missing), raising=False)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda _: ["CPU"])
    with pytest.raises(StageGuardError, match=f"could not start CUDA .{missing}.*`gpu` extra"):
        describe(bundle, backend="cuda")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_tensorrt_reproduces_the_reference_and_frees_its_memory(bundle, gpu, precision):
    description = describe(bundle, precision=precision)
    assert description == f"tensorrt (TensorRT 10.3.0, Fake GPU sm87, {precision})"
    assert (gpu.builds, gpu.cuda.live) == (3, {})


@pytest.mark.parametrize("distort", [lambda x, _: x * 0.9, lambda x, _: x * np.nan])
def test_a_bad_engine_is_caught_by_the_reference(bundle, gpu, distort, caplog):
    gpu.distort = distort
    with pytest.raises(StageGuardError, match="misses the bundle's reference outputs"):
        describe(bundle, backend="tensorrt")
    assert describe(bundle).startswith("cpu")
    assert "Passed over back end tensorrt" in caplog.text
    assert gpu.cuda.live == {}


def test_fp16_that_misses_the_reference_gives_way_to_fp32_loudly(bundle, gpu, caplog):
    gpu.distort = lambda output, engine: output * (np.inf if engine.is_half else 1)
    student = BundleStudent(bundle, BackendSettings(backend="tensorrt"))
    assert student.backend.description.endswith("fp32)")
    (warning,) = student.check(bundle.task())
    assert "running in fp32" in warning
    assert warning in caplog.text


def test_a_cached_engine_that_has_gone_wrong_is_built_again(bundle, gpu):
    describe(bundle)
    gpu.distort = lambda output, engine: output * (engine.builds > 3)
    assert (describe(bundle)[-5:], gpu.builds) == ("fp16)", 6)


def verdicts(student, bundle):
    """At every second of the example."""
    window, spec, rows = LpuWindow(student.spec), student.spec, []
    asked = [stage.instruction for stage in bundle.task().leaves]
    for moment in islice(moments(EXAMPLE, bundle, (160, 160)), 0, None, 10):
        images = np.stack([shrink(moment.images[camera], 128) for camera in spec.cameras])
        readings = [bundle.manifest.robot.convert(*each) for each in moment.joints.items()]
        joints = np.array(readings, np.float32)
        view = window.push(
            moment.time_s, spec.pose(joints, images), joints, student.encode(images).tokens
        )
        rows.append([(each.done, each.progress) for each in student.judge(view, asked)])
    return np.array(rows)


@pytest.fixture(scope="module")
def exact(bundle):
    return verdicts(BundleStudent(bundle, BackendSettings("cpu", quantise=False)), bundle)


def test_a_gpu_decision_replays_graphs_allocates_nothing_and_sends_no_features(bundle, gpu, exact):
    student = BundleStudent(bundle, BackendSettings(backend="tensorrt"))
    student._prompts(tuple(stage.instruction for stage in bundle.task().leaves))  # Once a plan.
    calls, launches, uploaded = gpu.cuda.calls.copy(), gpu.launches, gpu.cuda.uploaded
    assert np.abs(verdicts(student, bundle) - exact).max() < 0.02
    assert (gpu.cuda.calls - calls, gpu.launches) == ({"replay": 2 * len(exact)}, launches)
    inputs = reference_cases(bundle, "vision")[0] | reference_cases(bundle, "decision")[0]
    sent = sum(array.nbytes for name, array in inputs.items() if name != "frames")
    assert gpu.cuda.uploaded - uploaded == len(exact) * sent


def test_without_capture_and_with_a_full_shelf_the_answers_stand(bundle, gpu, exact, monkeypatch):
    monkeypatch.setattr(feature_cache, "_SLOTS", 1)
    gpu.cuda.can_capture = False
    student = BundleStudent(bundle, BackendSettings(backend="tensorrt", precision="fp32"))
    assert np.abs(verdicts(student, bundle) - exact).max() < 1e-4
    assert not gpu.cuda.calls["replay"]


def test_eight_bits_keep_the_verdicts_on_real_frames(bundle, student, exact):
    assert "8-bit vision and decision" in student.backend.description
    assert np.abs(verdicts(student, bundle) - exact).mean() < 0.005


def test_eight_bits_that_miss_the_reference_are_not_used(bundle, monkeypatch):
    monkeypatch.setattr(quantisation, "_LARGEST_WEIGHT", 1)
    assert "8-bit" not in describe(bundle)


def test_engines_are_reused_until_damaged_or_refused(bundle, gpu, cli, tmp_path):
    assert "reproduces the reference" in cli("compile", "--model", bundle.folder).out
    describe(bundle)
    assert gpu.builds == 3
    next(tmp_path.glob("engines/decision*")).write_bytes(b"cut")
    gpu.refuse_next_engine = True
    describe(bundle, backend="tensorrt")
    assert gpu.builds == 5


def make_read_only(monkeypatch):
    """Permissions would not stop root."""

    def refuse(path, content):
        raise OSError(errno.EROFS, "Read-only file system", path)

    monkeypatch.setattr(cache, "write_bytes", refuse)


def test_a_damaged_8_bit_graph_is_made_again_and_then_needs_no_write(bundle, monkeypatch, caplog):
    path = cache.cache_path(bundle, "vision", "int8", ".onnx")
    cache.store(path, b"a graph")
    path.write_bytes(path.read_bytes()[:-1])
    assert "8-bit" in describe(bundle)
    make_read_only(monkeypatch)
    assert "8-bit" in describe(bundle)
    assert caplog.text == ""


def test_an_engine_that_cannot_be_cached_still_runs_but_compile_fails(
    bundle, gpu, cli, monkeypatch, caplog
):
    make_read_only(monkeypatch)
    assert describe(bundle, precision="fp32").startswith("tensorrt")
    assert "Read-only file system" in caplog.text
    refused = cli("compile", "--model", bundle.folder, "--precision", "fp32")
    assert (refused.status, "set STAGEGUARD_CACHE" in refused.err) == (2, True)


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


@pytest.mark.parametrize("graph", ["vision", "instructions", "decision"])
def test_fp16_graphs_keep_all_but_their_products_in_fp32(bundle, graph):
    model = onnx.load_from_string(to_half_precision(bundle.folder / f"{graph}.onnx"))
    inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.value_info
    halves = {v.name for v in inferred if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    users = {node.op_type for node in model.graph.node if halves & set(node.input)}
    assert {"MatMul"} < users <= {"MatMul", "Gemm", "Conv", "Cast"}
    assert max(entry.version for entry in model.opset_import) == 18


@pytest.mark.parametrize("graph", ["vision", "instructions", "decision"])
def test_on_real_frames_no_fp16_tensor_comes_near_overflow(bundle, graph):
    model = onnx.load_from_string(to_half_precision(bundle.folder / f"{graph}.onnx"))
    halves = [
        o for node in model.graph.node for o in node.output if o.endswith((".fp16", ".product"))
    ]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, halves))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for case in reference_cases(bundle, graph):
        tensors = session.run(halves, case)
        assert {each.dtype for each in tensors} == {np.dtype(np.float16)}
        assert max(np.abs(each).max() for each in tensors) < np.finfo(np.float16).max / 16

"""Against NVIDIA's own libraries."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

from support import example
from support.fake_cuda import FakeCuda


def test_the_fake_cuda_has_the_names_and_signatures_of_the_real_bindings():
    real = pytest.importorskip("cuda.bindings.runtime")
    for name in (name for name in vars(FakeCuda) if name.startswith("cuda")):
        ours, theirs = getattr(FakeCuda(), name), getattr(real, name)
        if inspect.ismethod(ours):
            declared = re.search(r"\((.*)\)", theirs.__doc__)[1].split(",")
            names = [each.split(":")[0].split()[-1] for each in declared if each]
            assert list(inspect.signature(ours).parameters) == names
        elif isinstance(ours, int):
            assert ours == theirs
        else:
            assert all(hasattr(theirs, each) for each in dir(ours) if each.startswith("cuda"))


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_the_exported_graphs_compile(cli, bundle, precision):
    pytest.importorskip("tensorrt_rtx")
    result = cli("compile", "--rtx", "--precision", precision)
    engines = dict(line.split(": ") for line in result.out.splitlines()[:-1])
    assert list(engines) == ["vision", "instructions", "decision", "explainer"]
    del engines["instructions"]  # It needs only part of the last layer.
    for graph, engine in engines.items():  # An engine holds its weights, at its precision.
        files = bundle.manifest.graphs[graph]
        size = sum((bundle.folder / name).stat().st_size for name in (files.onnx, files.weights))
        share = Path(engine).stat().st_size / size
        assert share == pytest.approx(0.5 if precision == "fp16" else 1.0, abs=0.15)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("backend", "precision"), [("tensorrt", "fp16"), ("tensorrt", "fp32"), ("cuda", "fp32")]
)
def test_a_real_gpu_gives_the_true_transitions(cli, backend, precision):
    if not (shutil.which("nvidia-smi") or Path("/etc/nv_tegra_release").exists()):
        pytest.skip("there is no NVIDIA GPU")
    if backend == "tensorrt":
        pytest.importorskip("tensorrt")
    elif (
        "CUDAExecutionProvider" not in pytest.importorskip("onnxruntime").get_available_providers()
    ):
        pytest.skip("this ONNX Runtime has no CUDA support")
    result = cli("audit", example.BAG, "--json", "--backend", backend, "--precision", precision)
    example.assert_true_transitions(example.events_of(result.json["episodes"][0]))

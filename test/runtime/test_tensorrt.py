"""Against NVIDIA's own libraries."""

import shutil
from pathlib import Path

import pytest

from support import example


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_the_exported_graphs_compile(cli, bundle, precision):
    pytest.importorskip("tensorrt_rtx")
    result = cli("compile", "--rtx", "--precision", precision)
    engines = dict(line.split(": ") for line in result.out.splitlines()[:-1])
    assert list(engines) == ["vision", "decision", "explainer"]
    for graph, engine in engines.items():  # An engine holds its weights, at its precision.
        weights = bundle.folder / bundle.manifest.graphs[graph].weights
        share = Path(engine).stat().st_size / weights.stat().st_size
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

"""Build a bundle's TensorRT engines for this GPU, and check them against its reference outputs."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.cache import read_intact
from stageguard_ros.runtime.backends.choice import open_tensorrt
from stageguard_ros.runtime.backends.engines import Engines, import_tensorrt
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import DECIDING


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, BackendSettings, "engines", only=("precision",))
    text = "Only prove that the graphs compile, with TensorRT-RTX, which needs no GPU."
    parser.add_argument("--rtx", action="store_true", help=text)


def run(args: Namespace) -> int:
    trt = import_tensorrt("tensorrt_rtx" if args.rtx else "tensorrt")
    bundle = Bundle.open(args.model)
    if args.rtx:
        engines, verdict = Engines(bundle, trt, "any", args.precision), "Compiled, but not run."
        for graph in bundle.manifest.graphs:
            engines.load(graph)
    else:
        if find_spec("onnxruntime"):  # It runs the explainer, on the CPU.
            bundle = bundle.with_graphs(DECIDING)
        (backend := open_tensorrt(bundle, args.precision)).close()
        engines, verdict = backend.engines, f"{backend.description} reproduces the reference."
    for graph in bundle.manifest.graphs:
        if not read_intact(engines.path(graph)):
            raise StageGuardError(
                f"the {graph} engine could not be kept in {engines.path(graph).parent}; "
                "set STAGEGUARD_CACHE to a folder that can be written"
            )
        print(f"{graph}: {engines.path(graph)}")
    print(verdict)
    return 0

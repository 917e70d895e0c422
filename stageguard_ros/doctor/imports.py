"""Tries each library in a child process, since a broken one can kill or hang its importer."""

import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

# Import names and pip's names. Each comes after those that it imports.
_NEEDED = {
    "numpy": "numpy",
    "PIL.Image": "pillow",
    "yaml": "pyyaml",
    "cattrs": "cattrs",
    "filelock": "filelock",
    "tqdm": "tqdm",
    "safetensors.numpy": "safetensors",
    "tokenizers": "tokenizers",
    "huggingface_hub": "huggingface_hub",
}
PACKAGES = _NEEDED | {
    "google.protobuf.message": "protobuf",
    "ml_dtypes": "ml-dtypes",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "tensorrt": "tensorrt",
    "cuda.bindings.runtime": "cuda-bindings",
    "av": "av",
    "h5py": "h5py",
    "lz4.frame": "lz4",
    "zstandard": "zstandard",
    "mcap.reader": "mcap",
    "pyarrow.parquet": "pyarrow",
    "rosbags.rosbag2": "rosbags",
    "rclpy.node": "",
    "cv_bridge": "",
}
_PATIENCE_S = 20.0

# It reports on a copy of stdout, which a library's own prints do not reach. faulthandler's
# watchdog needs no GIL. On Arm, ONNX Runtime may crash only when it first reads the CPU's layout.
_CHILD = """
import faulthandler, importlib, os, resource, sys
patience_s, path, broken, *modules = sys.argv[1:]
sys.path[:] = path.split(os.pathsep)
sys.modules.update(dict.fromkeys(broken.split()))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
report = os.fdopen(os.dup(1), "w", buffering=1, errors="replace")
os.dup2(2, 1)
for module in modules:
    faulthandler.dump_traceback_later(float(patience_s), exit=True)
    os.write(2, bytes(1))
    try:
        library = importlib.import_module(module)
        if module == "onnxruntime":
            from onnxruntime.datasets import get_example
            library.InferenceSession(get_example("mul_1.onnx"), providers=["CPUExecutionProvider"])
    except BaseException as error:
        absent = f"{error.name}." if isinstance(error, ModuleNotFoundError) else "?"
        is_shut_out = any(absent.startswith(f"{name}.") for name in broken.split())
        if not (is_shut_out or f"{module}.".startswith(absent)):
            print(*f"{type(error).__name__}: {error}".split(), file=report)
            break
    print(file=report)
os._exit(0)
"""


@cache
def shut_out_broken_libraries() -> dict[str, str]:
    """What befalls each, by import name. From now on, importing one is a plain ImportError."""
    broken = broken_libraries(list(PACKAGES))
    for module in broken:
        sys.modules.setdefault(_library(module), None)  # type: ignore[arg-type]
    return broken


def broken_libraries(modules: Sequence[str], patience_s: float = _PATIENCE_S) -> dict[str, str]:
    """One that fails only for want of another that is broken, or that is an extra, is left out."""
    broken = {m: "is not installed" for m in modules if m in _NEEDED and not find_spec(_library(m))}
    waiting = list(modules)
    # Compiled libraries fail in many ways of their own without NumPy.
    while waiting and "numpy" not in broken:
        passed, trouble = _try(waiting, [*map(_library, broken)], patience_s)
        if trouble:
            broken[waiting[passed]] = trouble
        waiting = waiting[passed + 1 :]
    return broken


def _library(module: str) -> str:
    """`google` and `cuda` are namespaces that other libraries share."""
    parts = module.split(".")
    return ".".join(parts[:2]) if parts[0] in ("cuda", "google") else parts[0]


def _try(modules: Sequence[str], broken: Sequence[str], patience_s: float) -> tuple[int, str]:
    """How many import, and what befalls the next."""
    arguments = str(patience_s), ":".join(sys.path), " ".join(broken), *modules
    child = subprocess.run(
        [sys.executable, "-u", "-c", _CHILD, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    lines = child.stdout.splitlines()
    if lines and lines[-1]:
        return len(lines) - 1, f"does not import ({lines[-1][:300]})"
    if len(lines) == len(modules):
        return len(lines), ""
    printed = child.stderr.rpartition("\0")[2]  # A zero byte comes before each library's.
    if "Timeout (" in printed:
        return len(lines), f"hangs on import (over {patience_s:g} s)"
    status = child.returncode
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    last_words = printed.strip().splitlines()[-1:]
    return len(lines), f"crashes on import ({': '.join([str(cause), *last_words])[:300]})"

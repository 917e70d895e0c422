"""Checks of the installed packages. It imports none of them."""

import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib import metadata

from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.doctor.imports import PACKAGES, shut_out_broken_libraries
from stageguard_ros.runtime.backends import hardware

Versions = Mapping[str, str]

_SHOWN = (
    *("stageguard-ros", "numpy", "setuptools", "packaging", "tokenizers", "pyarrow", "onnx"),
    *("onnxruntime", "onnxruntime-gpu", "tensorrt", "tensorrt-cu12", "tensorrt-cu13"),
    *("cuda-bindings", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13", "py_trees"),
    *("pytest", "launch_testing"),
)
_DRIVERS = {12: 535, 13: 580}  # The oldest for each CUDA, by TensorRT's prerequisites.
_OPTIONAL = ("tensorrt", "cuda.bindings.runtime", "cv_bridge")
_PYTEST_PATIENCE_S = 60


def check_install() -> Iterator[Finding]:
    versions = installed()
    yield from check_versions(versions)
    yield from check_imports(shut_out_broken_libraries(), versions)
    if "pytest" in versions and "launch_testing" in versions:
        yield from check_pytest()


def installed() -> dict[str, str]:
    versions = {
        "python": platform.python_version(),
        "ros": os.environ.get("ROS_DISTRO", ""),
        "machine": "jetson" if hardware.is_jetson() else platform.machine(),
        "driver": hardware.driver_version(),
    }
    for name in _SHOWN:
        found = [each.version for each in metadata.distributions(name=name)] or [""]
        versions[name] = found[0]
        if name == "numpy" and found[-1] != found[0]:  # As in a venv that sees apt's packages.
            versions["system numpy"] = found[-1]
    return {name: version for name, version in versions.items() if version}


def check_versions(versions: Versions) -> Iterator[Finding]:
    yield Finding("versions", Level.OK, ", ".join(f"{k} {v}" for k, v in versions.items()))
    for check in (_python_traps, _onnx_runtime_traps, _driver_traps):
        yield from (Finding("versions", level, text) for level, text in check(versions))


def check_imports(broken: Mapping[str, str], versions: Versions) -> Iterator[Finding]:
    for module, trouble in broken.items():
        # The node does without an optional one, but not if importing it is fatal.
        is_mild = module in _OPTIONAL and trouble.startswith("does not import")
        text = f"{module.partition('.')[0]} {trouble}; {_import_fix(module, versions)}"
        yield Finding("imports", Level.WARN if is_mild else Level.FAIL, text)
    if not broken:
        yield Finding("imports", Level.OK, "each installed library imports")


def check_pytest() -> Iterator[Finding]:
    """pytest is really started, since ROS's fix comes to each distribution at its own version."""
    command = sys.executable, "-m", "pytest", "--collect-only"
    with tempfile.TemporaryDirectory() as empty:
        try:
            errors = subprocess.run(
                command, cwd=empty, capture_output=True, timeout=_PYTEST_PATIENCE_S
            ).stderr
        except subprocess.TimeoutExpired:
            return
    if b"PluginValidationError" in errors:
        yield Finding(
            "versions",
            Level.WARN,
            "this pytest refuses the plugin of ROS's launch_testing, so no test starts; give it "
            "-p no:launch_testing -p no:launch_ros, as `make test` does, or run "
            "pip install 'pytest<8'",
        )


def _release(versions: Versions, name: str) -> tuple[int, ...]:
    """Empty, and so before any other, if it is not installed."""
    return tuple(map(int, re.findall(r"\d+", versions.get(name, ""))[:3]))


def _numpy_fix(versions: Versions) -> str:
    newest = "1.24" if versions.get("ros") == "humble" else "2"
    return f"run pip install 'numpy<{newest}' 'ml-dtypes<0.6' 'pyarrow<26'"


def _import_fix(module: str, versions: Versions) -> str:
    has_numpy_2, package = _release(versions, "numpy") >= (2,), PACKAGES[module]
    if package == "pyarrow" and not has_numpy_2 and _release(versions, package) >= (26,):
        return "it needs NumPy 2 from version 26, so run pip install 'pyarrow<26'"
    if not package:
        return _numpy_fix(versions) if has_numpy_2 else "source or reinstall your ROS 2"
    if package == "tensorrt" and versions.get("machine") == "jetson":
        return "run sudo apt install --reinstall python3-libnvinfer"
    if package == "onnxruntime" and "onnxruntime-gpu" in versions:
        package = "onnxruntime-gpu"
    return f"run pip uninstall {package}, and install StageGuard again"


def _python_traps(versions: Versions) -> Iterator[tuple[Level, str]]:
    ros = versions.get("ros")
    hides_numpy_1 = (1,) <= _release(versions, "system numpy") < (2,)
    if _release(versions, "numpy") >= (2,) and (hides_numpy_1 or ros == "humble"):
        text = "NumPy 2 hides the NumPy 1 that apt's and ROS's packages were built against"
        yield Level.FAIL if ros else Level.WARN, f"{text}; {_numpy_fix(versions)}"
    # From 71, setuptools prefers an installed packaging to its own copy.
    setuptools, packaging = _release(versions, "setuptools"), _release(versions, "packaging")
    if setuptools >= (71,) and () < packaging < ((24, 2) if setuptools >= (77,) else (22,)):
        text = f"packaging is too old for setuptools {versions['setuptools']}, so builds can fail"
        level = Level.FAIL if packaging < (22,) else Level.WARN
        yield level, f"{text}; run pip install 'packaging>=24.2'"
    if ros and setuptools >= (80,):
        text = "colcon build --symlink-install fails with setuptools 80 or later"
        yield Level.WARN, f"{text}; run pip install 'setuptools<80'"
    if _release(versions, "tokenizers") >= (1,):
        yield Level.FAIL, "tokenizers 1 has another API; run pip install 'tokenizers<1'"
    if (py_trees := _release(versions, "py_trees")) and not (2, 2, 3) <= py_trees < (3,):
        text = f"the behaviours are not tested with py_trees {versions['py_trees']}"
        yield Level.WARN, f"{text}; upgrade ROS's package, or run pip install 'py-trees>=2.2.3,<3'"


def _onnx_runtime_traps(versions: Versions) -> Iterator[tuple[Level, str]]:
    cpu, gpu = _release(versions, "onnxruntime"), _release(versions, "onnxruntime-gpu")
    if cpu and gpu:
        text = "onnxruntime and onnxruntime-gpu overwrite each other"
        yield Level.FAIL, f"{text}; uninstall both, and install one"
    if versions.get("machine") == "jetson":
        if (1, 21) <= (cpu or gpu) < (1, 25):
            text = "ONNX Runtime 1.21 to 1.24 are reported to crash on a Jetson Orin"
            yield Level.FAIL, f"{text}; uninstall it, and install StageGuard's `jetson` extra"
        elif () < (cpu or gpu) < (1, 21) and hardware.has_offline_cores():
            text = "this ONNX Runtime can corrupt its memory while CPU cores are offline"
            yield Level.WARN, f"{text}; choose a power mode with all cores, using nvpmodel"
    elif gpu and not (versions.keys() & {"nvidia-cudnn-cu12", "nvidia-cudnn-cu13"}):
        text = (
            "onnxruntime-gpu came without CUDA and cuDNN, so it works only if the system has them"
        )
        yield Level.WARN, f"{text}; run pip install 'onnxruntime-gpu[cuda,cudnn]'"


def _driver_traps(versions: Versions) -> Iterator[tuple[Level, str]]:
    if not (driver := _release(versions, "driver")):
        return
    onnx_runtime = _release(versions, "onnxruntime-gpu")
    built_for = {
        "tensorrt-cu12": 12,
        "tensorrt-cu13": 13,
        "cuda-bindings": 13 if _release(versions, "cuda-bindings") >= (13,) else 12,
        "onnxruntime-gpu": 13 if onnx_runtime >= (1, 27) else 12,
    }
    needs = {name: _DRIVERS[cuda] for name, cuda in built_for.items() if name in versions}
    if too_new := [name for name, oldest in needs.items() if driver < (oldest,)]:
        fix = "upgrade the driver"
        if versions.get("machine") == "jetson":
            fix = "uninstall that, and install StageGuard's `jetson` extra"
        elif driver >= (_DRIVERS[12],):
            fix += ", or make a new venv with StageGuard's `gpu-cu12` extra"
        text = f"driver {versions['driver']} is too old for {', '.join(too_new)}"
        yield Level.WARN, f"{text}, which takes r{max(needs.values())} or later; {fix}"

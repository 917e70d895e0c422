"""Checks of the installed packages and of the back ends."""

import os
import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import BY_PREFERENCE, open_backend
from stageguard_ros.runtime.bundle import Bundle

_PACKAGES = (
    *("stageguard-ros", "numpy", "tokenizers", "onnx", "onnxruntime", "onnxruntime-gpu"),
    *("tensorrt", "cuda-bindings"),
)
_GPU_SIGNS = (Path("/etc/nv_tegra_release"), Path("/proc/driver/nvidia/version"))


def installed() -> dict[str, str]:
    versions = {"python": platform.python_version(), "ros": os.environ.get("ROS_DISTRO", "")}
    for name in _PACKAGES:
        versions[name] = next((each.version for each in metadata.distributions(name=name)), "")
    return {name: version for name, version in versions.items() if version}


def check_versions(versions: dict[str, str]) -> Iterator[Finding]:
    def major(name: str) -> int:
        return int(versions.get(name, "0").partition(".")[0])

    yield Finding("versions", Level.OK, ", ".join(f"{k} {v}" for k, v in versions.items()))
    troubles = {
        "onnxruntime and onnxruntime-gpu overwrite each other; uninstall both, and install one": (
            major("onnxruntime") and major("onnxruntime-gpu")
        ),
        "Humble's packages were built against NumPy 1; run pip install 'numpy<2'": (
            versions.get("ros") == "humble" and major("numpy") > 1
        ),
        "tokenizers 1 has another API; run pip install 'tokenizers<1'": major("tokenizers"),
    }
    yield from (Finding("versions", Level.FAIL, text) for text, found in troubles.items() if found)


def check_backends(bundle: Bundle, settings: BackendSettings) -> Iterator[Finding]:
    """Each is really started. One that is missing matters if it is named, or a GPU would idle."""
    has_gpu, working = any(path.exists() for path in _GPU_SIGNS), False
    for name in BY_PREFERENCE if settings.backend == "auto" else (settings.backend,):
        try:
            (backend := open_backend(bundle, replace(settings, backend=name))).close()
        except StageGuardError as error:
            if not working and name in (settings.backend, BY_PREFERENCE[-1]):
                yield Finding("providers", Level.FAIL, str(error))
            elif not working and has_gpu:
                yield Finding("providers", Level.WARN, str(error))
            continue
        working = True
        yield Finding("providers", Level.OK, f"{backend.description} reproduces the reference")
        yield from (Finding("providers", Level.WARN, text) for text in backend.warnings)

"""A first run on new hardware. Each back end has a process of its own, since it may crash."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace

from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.doctor.install import check_install
from stageguard_ros.runtime.backends import hardware
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import BY_PREFERENCE

_PATIENCE_S = 1200  # A small Jetson takes minutes to build its engines.
_LAST_WORDS = 600


def self_test(settings: BackendSettings) -> Iterator[Finding]:
    facts = ", ".join(f"{name} {fact}" for name, fact in hardware.describe().items())
    yield Finding("machine", Level.OK, facts)
    yield from check_install()
    for name in BY_PREFERENCE if settings.backend == "auto" else (settings.backend,):
        if settings.backend == "auto" and name != "cpu" and not hardware.has_gpu():
            yield Finding(name, Level.OK, "not tried, as there is no NVIDIA GPU")
        else:
            # A Jetson has TensorRT, and no CUDA build of ONNX Runtime.
            is_needed = name != "cuda" or settings.backend == name
            yield from _trial(replace(settings, backend=name), is_needed)


def _trial(settings: BackendSettings, is_needed: bool) -> Iterator[Finding]:
    name = settings.backend
    command = sys.executable, "-m", "stageguard_ros.doctor.trial", json.dumps(asdict(settings))
    same_code = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        trial = subprocess.run(
            command,
            env=same_code,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        yield Finding(name, Level.FAIL, f"it hung for {_PATIENCE_S} s; use another back end")
        return
    # TensorRT's own log may come between them.
    rows = [json.loads(line) for line in trial.stdout.splitlines() if line.startswith('{"check"')]
    yield from (Finding(name, Level(row["level"]), row["text"]) for row in rows)
    last_words = " ".join(trial.stderr.split())[-_LAST_WORDS:]
    if trial.returncode < 0:
        cause = signal.strsignal(-trial.returncode)
        yield Finding(name, Level.FAIL, f"it crashed ({cause}); use another back end. {last_words}")
    elif trial.returncode:
        yield Finding(name, Level.FAIL if is_needed or rows else Level.WARN, last_words)

"""The package as scripts/setup-robot.sh installs it: by pip, over a distribution's Python."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from support import example
from support.examples import EXAMPLES
from support.packages import python_with

BIN = Path(sys.prefix) / "bin"
SYSTEM = Path(sys.prefix).parent / "system"

pytestmark = pytest.mark.skipif(not SYSTEM.exists(), reason="use `make test-humble`")


@pytest.fixture
def run(tmp_path):
    """Away from the checkout."""

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_cpu_extra_brings_neither_ros_nor_torch():
    names = {each.name for each in metadata.distributions()}
    assert "onnxruntime" in names
    assert not names & {"torch", "transformers", "rclpy", "ros-rclpy"}


def test_numpy_stays_at_1_and_every_library_imports_under_it(run):
    # ONNX Runtime refuses Humble's 1.21.5, so there the venv has one of its own.
    wanted = {"humble": ("1.23.5", False), "jazzy": ("1.26.4", True)}[os.environ["ROS_DISTRO"]]
    assert (np.__version__, Path(np.__file__).is_relative_to(SYSTEM)) == wanted
    doctor = run(BIN / "stageguard", "doctor", "--seconds", "0", "--backend", "cpu", "--json")
    levels = [(each["check"], each["level"]) for each in json.loads(doctor)["findings"]]
    assert levels == [(check, "ok") for check in ("versions", "imports", "bundle", "providers")]


def test_the_installed_command_audits_the_example_with_the_shipped_student(run):
    result = json.loads(run(BIN / "stageguard", "audit", example.BAG, "--json", "--mcap"))
    example.assert_true_transitions(example.events_of(result["episodes"][0]))


def test_the_readmes_python_prints_the_example_recordings_transitions(run):
    printed = run(sys.executable, EXAMPLES / "quickstart.py")
    lines = [line.split() for line in printed.splitlines()]
    example.assert_true_transitions([(float(words[0]), *words[2:4]) for words in lines])
    assert lines[2][-1] == "dropped"


def test_a_command_that_needs_more_says_what_to_install(run):
    train = ["train", example.BAG, "--task", example.TASK, "--labels", example.LABELS, "--out", "b"]
    with pytest.raises(AssertionError, match="install StageGuard's `train` extra"):
        run(BIN / "stageguard", *train)
    with pytest.raises(AssertionError, match="source a ROS 2 installation"):
        run(BIN / "stageguard", "play", example.BAG)


def test_the_build_step_of_colcon_works_with_the_setuptools_that_torch_brings(run, tmp_path):
    run(SYSTEM / "bin/uv", "pip", "install", "--target", "new", "setuptools>=77,<80")
    (tmp_path / "setup.py").write_text("import setuptools; setuptools.setup(name='a', packages=[])")
    done = python_with(tmp_path / "new", "setup.py", "egg_info", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def resolve(run, python, machine, extras, *files):
    printed = run(
        *(SYSTEM / "bin/uv", "pip", "compile", "--no-annotate", "--no-header"),
        *("--python-version", python, "--python-platform", f"{machine}-manylinux_2_35"),
        *(f"--extra={extra}" for extra in extras.split(",")),
        *(example.ROOT / file for file in ("pyproject.toml", *files)),
    )
    return dict(line.split("==") for line in printed.splitlines())


def test_the_development_packages_have_builds_for_python_3_10(run):
    files = (f"requirements/{name}.txt" for name in ("cpu", "dev", "ros-wheels"))
    versions = resolve(run, "3.10", "x86_64", "cpu,train,ray,humble", *files)
    assert (versions["torch"], versions["numpy"]) == ("2.13.0", "1.23.5")


def test_jetpack_6_gets_cuda_12_and_an_onnx_runtime_that_is_not_known_to_crash(run):
    versions = resolve(run, "3.10", "aarch64", "jetson,humble")
    assert (versions["onnxruntime"], versions["cuda-bindings"][:3]) == ("1.20.1", "12.")


@pytest.mark.parametrize(
    ("python", "extra", "cuda"),
    [("3.10", "gpu", 12), ("3.12", "gpu", 13), ("3.12", "gpu-cu12", 12)],
)
def test_a_gpu_extra_brings_the_libraries_of_one_cuda(run, python, extra, cuda):
    versions = resolve(run, python, "x86_64", extra)
    tagged = {name for name in versions if name.endswith(("-cu12", "-cu13"))}
    assert tagged >= {f"nvidia-cudnn-cu{cuda}", f"tensorrt-cu{cuda}"}
    assert {name[-2:] for name in tagged} == {versions["cuda-bindings"][:2]} == {str(cuda)}

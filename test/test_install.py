"""The package as pip installs it, away from the checkout, with neither ROS nor torch."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import example
from support.examples import EXAMPLES

ROS_VARIABLES = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "VIRTUAL_ENV")


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ROS_VARIABLES}
    environment["STAGEGUARD_CACHE"] = str(cwd / "cache")
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def oldest_python():
    """Python 3.10, as on Humble and JetPack 6, where there is one."""
    pyenv = os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv"
    found = [*map(str, Path(pyenv).glob("versions/3.10*/bin/python")), shutil.which("python3.10")]
    return found[0] or sys.executable


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("install")
    litter = shutil.ignore_patterns(".*", "build", "install", "log", "out", "*.egg-info")
    shutil.copytree(example.ROOT, home / "source", ignore=litter)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source", cwd=home)
    shutil.rmtree(home / "source")
    run(oldest_python(), "-m", "venv", "venv", cwd=home)
    wheel = next(home.glob("*.whl"))
    run("venv/bin/pip", "install", "--no-compile", f"{wheel}[cpu]", "numpy<2", cwd=home)
    return home


def test_the_cpu_extra_brings_neither_ros_nor_torch(home):
    names = {p["name"] for p in json.loads(run("venv/bin/pip", "list", "--format=json", cwd=home))}
    assert "onnxruntime" in names
    assert not names & {"torch", "transformers", "rclpy", "ros-rclpy"}


def test_the_installed_command_runs_the_shipped_student_and_a_users_bundle(home, bundle):
    for model in ([], ["--model", bundle.folder, "--no-explain"]):
        result = json.loads(
            run("venv/bin/stageguard", "audit", example.BAG, "--json", "--mcap", *model, cwd=home)
        )
        example.assert_true_transitions(example.events_of(result["episodes"][0]))


def test_the_readmes_python_prints_the_example_recordings_transitions(home):
    printed = run("venv/bin/python", EXAMPLES / "quickstart.py", cwd=home)
    lines = [line.split() for line in printed.splitlines()]
    example.assert_true_transitions([(float(words[0]), *words[2:4]) for words in lines])
    assert lines[2][-1] == "dropped"


def test_a_command_that_needs_more_says_what_to_install(home):
    train = ["train", example.BAG, "--task", example.TASK, "--labels", example.LABELS, "--out", "b"]
    with pytest.raises(AssertionError, match="install StageGuard's `train` extra"):
        run("venv/bin/stageguard", *train, cwd=home)
    with pytest.raises(AssertionError, match="source a ROS 2 installation"):
        run("venv/bin/stageguard", "play", example.BAG, cwd=home)

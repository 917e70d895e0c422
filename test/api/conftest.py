import copy
from contextlib import ExitStack

import pytest

from stageguard_ros.api import StageMonitor
from stageguard_ros.runtime import monitor_factory
from stageguard_ros.runtime.bundle import Bundle
from support import example


@pytest.fixture(scope="session")
def steps(bundle):
    """The example recording, five steps to the second."""
    with StageMonitor.load(backend="cpu") as monitor:
        return list(monitor.read(example.BAG))


@pytest.fixture
def loaded(bundle, student, monkeypatch):
    """The student that every monitor gets: the shipped one, without a second's wait for each."""
    loaded = copy.copy(student)
    loaded.close = lambda: None
    monkeypatch.setattr(Bundle, "open", lambda _: bundle)
    monkeypatch.setattr(monitor_factory, "BundleStudent", lambda *_: loaded)
    return loaded


@pytest.fixture
def load(loaded):
    with ExitStack() as stack:
        yield lambda **arguments: stack.enter_context(StageMonitor.load(**arguments))


@pytest.fixture
def stove_only(tmp_path):
    """Writes a plan of one stage, with any more keys."""

    def write(more=""):
        stage = f"{{name: light, instruction: turn on the stove, {more}}}"
        (tmp_path / "task.yaml").write_text(f"name: t\ninstruction: cook\nstages: [{stage}]")
        return tmp_path / "task.yaml"

    return write

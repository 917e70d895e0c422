import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from stageguard_ros.cli.main import main
from stageguard_ros.files.text import legible
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent
from support.network import ros_problem

pytest_plugins = ["support.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-ros", action="store_true", help="Fail where ROS tests would skip.")


def pytest_configure(config):
    if config.getoption("--require-ros") and (problem := ros_problem()):
        raise pytest.UsageError(f"the ROS tests would be skipped: {problem}")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_train.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """xdist's workers die on captured output with a file name that is not UTF-8."""
    report = yield
    report.sections = [(title, legible(text)) for title, text in report.sections]
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """So that every run assembles the shipped student, and the user's cache is left alone."""
    os.environ["STAGEGUARD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("STAGEGUARD_TEST_DATA"):
        pytest.skip("STAGEGUARD_TEST_DATA does not name the folder of public recordings")
    return Path(os.environ["STAGEGUARD_TEST_DATA"])


@pytest.fixture(scope="session")
def bundle(private_cache):
    return Bundle.open()


@pytest.fixture(scope="session")
def student(bundle):
    return BundleStudent(bundle, BackendSettings(backend="cpu"))


class Outcome:
    def __init__(self, status, captured):
        self.status, self.out, self.err = status, captured.out, captured.err

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the `stageguard` command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Outcome(main([str(argument) for argument in arguments]), capsys.readouterr())

    return run

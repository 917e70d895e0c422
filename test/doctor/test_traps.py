import json
import sys

import pytest

from stageguard_ros.doctor.imports import broken_libraries
from stageguard_ros.doctor.install import check_imports, check_pytest, check_versions, installed
from support.example import ROOT
from support.machines import become
from support.packages import add_distribution, add_ros_pytest_plugins, python_with

SEGFAULT = "import ctypes; ctypes.string_at(0)"
ORT_GPU = {"onnxruntime-gpu": "1.32.0", "nvidia-cudnn-cu13": "9.29"}


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch, tmp_path):
    become("no GPU", monkeypatch, tmp_path)


def troubles(findings):
    return [(each.level.value, each.text) for each in findings if each.level != "ok"]


@pytest.mark.parametrize(
    ("versions", "level", "fix"),
    [
        ({"onnxruntime": "1.20", **ORT_GPU}, "fail", "uninstall both"),
        ({"ros": "humble", "numpy": "2.1.0"}, "fail", "'numpy<1.24'"),
        ({"ros": "jazzy", "numpy": "2.6.0", "system numpy": "1.26.4"}, "fail", "'numpy<2'"),
        ({"numpy": "2.6.0", "system numpy": "1.26.4"}, "warn", "'numpy<2'"),
        ({"tokenizers": "1.0.0"}, "fail", "tokenizers<1"),
        ({"setuptools": "79.0.1", "packaging": "21.3"}, "fail", "'packaging>=24.2'"),
        ({"setuptools": "79.0.1", "packaging": "24.0"}, "warn", "'packaging>=24.2'"),
        ({"ros": "jazzy", "setuptools": "84.2.1"}, "warn", "'setuptools<80'"),
        ({"py_trees": "2.1.6"}, "warn", "'py-trees>=2.2.3,<3'"),
        ({"machine": "jetson", "onnxruntime": "1.23.2"}, "fail", "`jetson` extra"),
        ({"machine": "jetson", "onnxruntime-gpu": "1.24.0"}, "fail", "`jetson` extra"),
        ({"onnxruntime-gpu": "1.23.2"}, "warn", "'onnxruntime-gpu[cuda,cudnn]'"),
        ({"driver": "550.120", "tensorrt-cu13": "11.4"}, "warn", "r580 or later; upgrade the"),
        ({"driver": "570.86", **ORT_GPU}, "warn", "`gpu-cu12` extra"),
        ({"driver": "470.256", "tensorrt-cu12": "11.4"}, "warn", "r535 or later"),
        ({"machine": "jetson", "driver": "540.4", "cuda-bindings": "13.4"}, "warn", "`jetson`"),
    ],
)
def test_each_known_trap_is_named_with_its_fix(versions, level, fix):
    ((found, text),) = troubles(check_versions(versions))
    assert found == level
    assert fix in text


@pytest.mark.parametrize(
    "versions",
    [
        {"ros": "humble", "numpy": "1.23.5", "system numpy": "1.21.5", "py_trees": "2.5.0"},
        {"ros": "humble", "setuptools": "59.6.0", "packaging": "21.3"},
        {"ros": "jazzy", "numpy": "2.4.6", "setuptools": "79.0.1", "packaging": "26.4"},
        {"machine": "x86_64", "onnxruntime": "1.23.2", "driver": "470.256"},
        {"machine": "jetson", "onnxruntime": "1.20.1", "driver": "540.4", "cuda-bindings": "12.9"},
        {"driver": "580.65.06", "tensorrt-cu13": "11.4", "cuda-bindings": "13.5.1", **ORT_GPU},
    ],
)
def test_a_sound_installation_gets_no_complaint(versions):
    assert troubles(check_versions(versions)) == []


def test_the_machine_and_a_hidden_numpy_are_read_from_the_system(monkeypatch, tmp_path):
    become("desktop", monkeypatch, tmp_path)
    assert installed()["driver"] == "550.120"
    become("jetson", monkeypatch, tmp_path)
    add_distribution(tmp_path / "venv", "numpy", "2.2.6")
    add_distribution(tmp_path / "venv", "onnxruntime", "1.20.1")
    add_distribution(tmp_path / "apt", "numpy", "1.21.5")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "venv"), str(tmp_path / "apt")])
    assert (installed()["machine"], installed()["driver"]) == ("jetson", "540.4.0")
    (_, numpy), (_, cores) = troubles(check_versions(installed()))
    assert "NumPy 2 hides" in numpy
    assert "power mode with all cores" in cores


def test_each_way_of_breaking_on_import_is_blamed_on_its_own_library(monkeypatch, tmp_path):
    sources = {
        "noisy": "import os; os.write(1, b'\\xff\\n\\n'); print('hello')",
        "faults": SEGFAULT,
        "needs_it": "import faults",
        "aborts": "import os; os.write(2, b'Assertion failed\\n'); os.abort()",
        "illegal": "import signal; signal.raise_signal(signal.SIGILL)",
        "exits": "import os; os._exit(0)",
        "raises": "raise ValueError('numpy.dtype size\\nchanged')",
        "incomplete": "import its_lost_part",
        "hangs": "import ctypes; ctypes.PyDLL(None).sleep(600)",  # With the GIL held.
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    broken = broken_libraries(["an_absent_extra", *list(sources)[:-1], "json"])
    assert broken | broken_libraries(["hangs"], patience_s=0.2) == {
        "faults": "crashes on import (Segmentation fault)",
        "aborts": "crashes on import (Aborted: Assertion failed)",
        "illegal": "crashes on import (Illegal instruction)",
        "exits": "crashes on import (exit status 0)",
        "raises": "does not import (ValueError: numpy.dtype size changed)",
        "incomplete": "does not import (ModuleNotFoundError: No module named 'its_lost_part')",
        "hangs": "hangs on import (over 0.2 s)",
    }


def test_pyarrow_under_numpy_1_and_cv_bridge_under_numpy_2_have_fixes_of_their_own():
    def only(module, versions):
        (found,) = troubles(check_imports({module: "does not import"}, versions))
        return found

    level, text = only("pyarrow.parquet", {"numpy": "1.26.4", "pyarrow": "27.0.0"})
    assert (level, text.endswith("pip install 'pyarrow<26'")) == ("fail", True)
    level, text = only("cv_bridge", {"numpy": "2.2.6"})
    assert (level, "'numpy<2'" in text) == ("warn", True)


@pytest.mark.parametrize(
    ("libraries", "goes_on"),
    [(["numpy"], False), (["tensorrt", "onnxruntime", "pyarrow"], True)],
    ids=["needed to start", "needed later"],
)
def test_the_command_outlives_libraries_that_crash(tmp_path, bundle, libraries, goes_on):
    for name in libraries:
        (tmp_path / f"{name}.py").write_text(SEGFAULT)
    done = python_with(tmp_path, "-m", "stageguard_ros", "doctor", "--json", cwd=ROOT)
    findings = json.loads(done.stdout)["findings"]
    crashed = {each["text"].split()[0] for each in findings if "Segmentation" in each["text"]}
    assert (done.returncode, crashed) == (1, set(libraries))
    assert any(each["check"] == "providers" for each in findings) == goes_on


def test_no_library_is_imported_before_it_has_been_tried(tmp_path):
    code = (
        "import sys; before = set(sys.modules); import stageguard_ros.cli.entry; "
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert python_with(tmp_path, "-c", code, cwd=ROOT).stdout.split() == ["stageguard_ros"]


def test_a_pytest_that_ros_plugins_would_stop_is_found(monkeypatch, tmp_path):
    add_ros_pytest_plugins(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", raising=False)
    ((level, text),) = troubles(check_pytest())
    assert (level, "-p no:launch_testing" in text) == ("warn", True)

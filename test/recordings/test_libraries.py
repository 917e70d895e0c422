import subprocess
import sys

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.recordings.libraries import require
from support import bags, example

AUDIT = """
import sys
from stageguard_ros.cli.main import main
main(["audit", sys.argv[1], "--workers", "1", "--no-explain", "--out", sys.argv[2]])
print("imported:", *sorted({"av", "h5py", "pyarrow"} & sys.modules.keys()))
"""


def test_auditing_a_bag_imports_no_other_formats_library(tmp_path):
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(1))
    command = [sys.executable, "-c", AUDIT, tmp_path / "run.mcap", tmp_path / "out"]
    done = subprocess.run(command, cwd=example.ROOT, capture_output=True, text=True)
    assert (tmp_path / "out" / "audit.json").is_file(), done.stderr
    assert done.stdout.splitlines()[-1] == "imported:"


def test_a_missing_library_names_the_extra():
    with pytest.raises(StageGuardError, match=r"reading X needs absent_reader.*\[recordings\]"):
        require("absent_reader.files", "reading X")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("raise ValueError('numpy.dtype size changed')", "dtype size"), ("import absent", "'absent'")],
)
def test_a_library_that_fails_on_import_is_not_called_missing(tmp_path, monkeypatch, source, cause):
    (tmp_path / "broken_reader.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(StageGuardError, match=f"installed but fails on import .*{cause}"):
        require("broken_reader", "reading X")

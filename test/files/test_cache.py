import shutil
import subprocess
import sys

import pytest

from stageguard_ros.files.cache import cached_reply
from support import bags, example, fleet


def test_a_stored_audit_is_reused_until_the_code_changes(tmp_path, bundle):
    shutil.copytree(example.ROOT / "stageguard_ros", tmp_path / "stageguard_ros")
    bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(0.5))
    command = [sys.executable, "-m", "stageguard_ros", "audit", "run.mcap", "--out", "out"]
    counts = []
    for change in ("", "", "# A fix.\n"):
        with (tmp_path / "stageguard_ros" / "core" / "monitor.py").open("a") as source:
            source.write(change)
        subprocess.run([*command, "--model", bundle.folder], cwd=tmp_path, check=True)
        counts.append(len(fleet.results(tmp_path / "out")))
    assert counts == [1, 1, 2]


@pytest.mark.parametrize(
    "damage", ["", "[" * 9999, "[]", '{"reply": null}', '{"reply": ""}'], ids=len
)
def test_a_damaged_reply_is_asked_for_again_and_kept(tmp_path, damage):
    (path := tmp_path / "reply.json").write_text(damage)
    assert [cached_reply(path, lambda said=said: said) for said in "AB"] == ["A", "A"]

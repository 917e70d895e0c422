"""Closed pipes, narrow terminals, and arguments that are no text."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from stageguard_ros.cli.main import main
from support import bags, example


def run_into(output, *arguments, folder):
    """With Python's usual buffer, so that the write fails only as the command ends."""
    environment = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONPATH": str(example.ROOT)}
    command = [sys.executable, "-m", "stageguard_ros", *arguments]
    options = {"cwd": folder, "env": environment, "text": True}
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, **options)
    return done.returncode, done.stderr


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering=1) as stream:
        yield stream


def test_a_closed_pipe_ends_a_command_quietly(tmp_path, closed_pipe):
    assert run_into(closed_pipe, "pack", "--slim", "--out", "b", folder=tmp_path) == (0, "")


def test_a_closed_pipe_does_not_pass_a_failed_audit(tmp_path, closed_pipe, monkeypatch):
    monkeypatch.setattr(sys, "stdout", closed_pipe)
    bag = bags.write_mcap(tmp_path / "run.mcap", bags.example_messages(0.5))
    assert main(["audit", str(bag), "--json", "--min-success", "1"]) == 1


def test_output_onto_a_full_disk_is_an_error(tmp_path):
    with Path("/dev/full").open("w") as full:
        status, said = run_into(full, "pack", "--slim", "--out", "b", folder=tmp_path)
    assert (status, len(said.splitlines())) == (2, 1)
    assert "cannot write the output" in said


@pytest.mark.parametrize(
    ("encoding", "shown"), [("ascii", rb"\xe9\u9505\xe8"), ("latin-1", b"\xe9" + rb"\u9505\xe8")]
)
def test_what_a_terminal_cannot_show_is_spelled_out(tmp_path, monkeypatch, encoding, shown):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), encoding))
    out = str(tmp_path / "\xe9\u9505\udce8")
    assert main(["pack", "--slim", "--out", out]) == 0
    assert main(["pack", "--model", f"{out}?", "--out", out]) == 2
    assert shown in sys.stdout.buffer.getvalue()
    assert shown in sys.stderr.buffer.getvalue()


@pytest.mark.parametrize("flag", ["--out", "--model", "--default-task"])
def test_half_a_surrogate_pair_in_an_argument_is_an_error(cli, flag):
    result = cli("pack", "--slim", "--out", "b", flag, "a\ud83d")
    assert (result.status, r"a\ud83d" in result.err) == (2, True)

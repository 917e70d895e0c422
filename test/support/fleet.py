"""Shared by the tests of audits over many recordings."""

import json
import signal
import subprocess
import sys
import time
from functools import partial

from support import bags, example

MARKUP = "</script><img src=x onerror=document.title=1>&amp;"
FORMULA = "=SUM(A1:A9)"


def write_bags(folder, count):
    folder.mkdir()
    for number in range(count):
        bags.write_mcap(folder / f"run_{number + 1}.mcap", bags.example_messages(5.6 + number / 2))
    return folder


def start_audit(folder, out, *options):
    command = [sys.executable, "-m", "stageguard_ros", "audit", folder, "--out", out]
    command += ["--no-explain", "--rate-hz", "2.5", *options]
    # A test run that was started in the background would pass on its deafness to Ctrl-C.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, cwd=example.ROOT, preexec_fn=hear_ctrl_c)


def wait_for(condition, every_s=0.02):
    deadline = time.monotonic() + 180  # Only so that a broken test ends.
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(every_s)
    return found


def results(out):
    return {path.name: path.stat().st_mtime_ns for path in out.glob("results/*.json")}


def summary(out):
    return json.loads((out / "audit.json").read_text())

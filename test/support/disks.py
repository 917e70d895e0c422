"""Disks that are really full or read-only."""

import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support import example


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def with_mounts(script, folder, *arguments):
    """Runs a shell script in `folder`. What it mounts, no other process sees."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a mount namespace cannot be made here")
    command = ["unshare", "-rm", "sh", "-c", script, "sh", *arguments]
    environment = os.environ | {"PYTHONPATH": str(example.ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

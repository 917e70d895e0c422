"""Ray and torch's rendezvous bind every interface, so they get a network with only loopback."""

import shutil
import subprocess

import pytest

_PREFIX = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def isolated():
    """What to put in front of a command."""
    if not shutil.which("unshare") or subprocess.run([*_PREFIX, "true"]).returncode:
        pytest.skip("a network namespace cannot be made here")
    return _PREFIX

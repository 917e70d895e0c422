"""Ray and torch's rendezvous bind every interface, so they get a network with only loopback."""

import importlib
import os
import shutil
import subprocess

import pytest

_PREFIX = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def isolated():
    """What to put in front of a command."""
    if not shutil.which("unshare") or subprocess.run([*_PREFIX, "true"]).returncode:
        pytest.skip("a network namespace cannot be made here")
    return _PREFIX


def ros_problem():
    """Why the tests of the nodes cannot run here, or nothing."""
    for module in ("rclpy", "stageguard_ros.msg", "stageguard_ros.srv", "stageguard_ros.action"):
        try:
            importlib.import_module(module)
        except ImportError as error:
            return f"{module} does not import ({error}); use `make test`"
    if not os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE", "").endswith("fastdds_loopback.xml"):
        return "DDS is not confined to this machine; use `make test`"
    return ""

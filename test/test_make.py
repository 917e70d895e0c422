import os
import subprocess
import sys

import pytest

from support.example import ROOT


@pytest.mark.parametrize("broken", ["rclpy", "stageguard_ros.msg"])
def test_make_test_fails_where_the_ros_tests_would_be_skipped(broken):
    recipe = (ROOT / "Makefile").read_text().partition("\ntest:")[2].partition("\n\n")[0]
    assert "--require-ros" in recipe
    code = (
        f"import sys, pytest; sys.modules[{broken!r}] = None; sys.exit(pytest.main(sys.argv[1:]))"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_XDIST")}
    command = [sys.executable, "-c", code, "--require-ros", "--collect-only", "test/ros"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "the ROS tests would be skipped" in done.stderr

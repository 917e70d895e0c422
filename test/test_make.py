import pytest

from support.example import ROOT
from support.packages import add_ros_pytest_plugins, python_with


@pytest.mark.parametrize("broken", ["rclpy", "stageguard_ros.msg"])
def test_make_test_fails_where_the_ros_tests_would_be_skipped(broken, tmp_path):
    recipe = (ROOT / "Makefile").read_text().partition("\ntest:")[2].partition("\n\n")[0]
    assert "--require-ros" in recipe
    code = (
        f"import sys, pytest; sys.modules[{broken!r}] = None; sys.exit(pytest.main(sys.argv[1:]))"
    )
    arguments = "--require-ros", "--collect-only", "test/ros"
    done = python_with(tmp_path, "-c", code, *arguments, cwd=ROOT)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "the ROS tests would be skipped" in done.stderr


def test_the_tests_run_beside_the_pytest_plugins_of_an_official_ros(tmp_path):
    add_ros_pytest_plugins(tmp_path)
    done = python_with(tmp_path, "-m", "pytest", "test/core/test_multiple_choice.py", cwd=ROOT)
    assert done.returncode == pytest.ExitCode.OK, done.stderr

"""Packages on a path of their own, as a faulty installation has them."""

import os
import subprocess
import sys


def add_distribution(folder, name, version, entry_points=""):
    (info := folder / f"{name.replace('-', '_')}-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(entry_points)


def add_ros_pytest_plugins(folder):
    """With the names and hooks of those in Humble and Jazzy, which no package registry has."""
    plugins = {
        "launch_testing": ("launch_testing", "pytest_pycollect_makemodule"),
        "launch_testing_ros": ("launch_ros", "pytest_launch_collect_makemodule"),
    }
    for name, (entry, hook) in plugins.items():
        add_distribution(folder, name, "1.0.4", f"[pytest11]\n{entry} = {name}_hooks\n")
        (folder / f"{name}_hooks.py").write_text(f"def {hook}(path, parent): pass\n")


def python_with(folder, *arguments, cwd=None):
    """Runs Python with `folder` at the front of its path, and as if outside this pytest."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    paths = [str(folder), *filter(None, [environment.get("PYTHONPATH")])]
    environment["PYTHONPATH"] = os.pathsep.join(paths)
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

"""The pip build, which needs no ROS. colcon builds through CMakeLists.txt instead."""

from pathlib import Path

from setuptools import setup

MODELS = [path for path in sorted(Path("models").iterdir()) if path.is_dir()]
FOLDERS = [Path("msg"), Path("examples/stove_drop"), *MODELS]
FILES = {folder.as_posix(): sorted(map(str, folder.iterdir())) for folder in FOLDERS}
FILES["examples"] = ["examples/stove_drop.labels.csv"]

setup(data_files=[(f"share/stageguard_ros/{folder}", its) for folder, its in FILES.items()])

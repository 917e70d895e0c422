"""The pip build, which needs no ROS. colcon builds through CMakeLists.txt instead."""

from pathlib import Path

from setuptools import setup

setup(
    data_files=[
        (f"share/stageguard_ros/{folder.as_posix()}", sorted(map(str, folder.iterdir())))
        for folder in sorted(Path("models").iterdir())
        if folder.is_dir()
    ]
)

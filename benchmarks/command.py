"""Runs the `stageguard` command as a user would, in a process of its own."""

import subprocess
import sys


def stageguard(*arguments: object) -> str:
    command = [sys.executable, "-m", "stageguard_ros", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

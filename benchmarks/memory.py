"""A process's memory."""

from pathlib import Path


def peak_mb(pid: int | str = "self") -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024

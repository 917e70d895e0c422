"""What the system's own files say of the machine, with no library of NVIDIA's."""

import os
import re
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")
_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"


def _read(path: Path | str) -> str:
    with suppress(OSError):
        return (ROOT / path).read_text(errors="replace").strip()
    return ""


def is_jetson() -> bool:
    """A container may have no release file, but runs on the Jetson's kernel."""
    return (ROOT / "etc/nv_tegra_release").exists() or "tegra" in _read("proc/sys/kernel/osrelease")


def has_offline_cores() -> bool:
    return _read("sys/devices/system/cpu/online") != _read("sys/devices/system/cpu/present")


def describe() -> dict[str, str]:
    """What a figure from this machine depends on. Nothing in it identifies the machine."""
    processor = re.search(r"model name\s*: (.*)", _read("proc/cpuinfo"))
    memory_kb = re.search(r"MemTotal:\s*(\d+)", _read("proc/meminfo"))
    facts = {
        "board": _read("proc/device-tree/model").rstrip("\0"),
        "Jetson Linux": _read("etc/nv_tegra_release").partition(", GCID")[0].lstrip("# "),
        "power mode": _read("var/lib/nvpmodel/status"),
        "processor": processor[1] if processor else "",
        "cores online": _read("sys/devices/system/cpu/online"),
        "memory": f"{int(memory_kb[1]) / 2**20:.1f} GiB" if memory_kb else "",
    }
    return {name: fact for name, fact in facts.items() if fact}


def driver_version() -> str:
    """Empty if NVIDIA's driver is not loaded."""
    found = re.search(r"NVRM.*? (\d{3,}\.[\d.]+)", _read("proc/driver/nvidia/version"))
    return found[1] if found else ""


def has_gpu() -> bool:
    """An NVIDIA one, even without its driver, unless the user has hidden it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    is_on_bus = any(
        _read(device / "vendor") == _NVIDIA and _read(device / "class").startswith(_DISPLAY_CLASS)
        for device in ROOT.glob("sys/bus/pci/devices/*")
    )
    is_in_wsl = (ROOT / "usr/lib/wsl/lib/nvidia-smi").exists()
    return is_on_bus or is_in_wsl or is_jetson() or bool(driver_version())

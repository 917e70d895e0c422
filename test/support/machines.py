"""The system files by which a machine shows its hardware."""

from stageguard_ros.runtime.backends import hardware

_DEVICE = "sys/bus/pci/devices/0000:01:00.0"
_CPUS = "sys/devices/system/cpu"
MACHINES = {
    "no GPU": {f"{_DEVICE}/vendor": "0x8086\n", f"{_DEVICE}/class": "0x030000\n"},
    "no driver": {f"{_DEVICE}/vendor": "0x10de\n", f"{_DEVICE}/class": "0x030200\n"},
    "desktop": {
        "proc/driver/nvidia/version": (
            "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.120  Fri Sep 13 2024\n"
            "GCC version:  gcc version 12.3.0\n"
        )
    },
    "wsl": {"usr/lib/wsl/lib/nvidia-smi": ""},
    "jetson": {
        "proc/sys/kernel/osrelease": "5.15.148-tegra\n",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n",
        "proc/driver/nvidia/version": (
            "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  540.4.0  Release Build\n"
        ),
        f"{_CPUS}/online": "0-7\n",
        f"{_CPUS}/present": "0-11\n",
    },
}


def become(machine, monkeypatch, folder):
    for name, text in MACHINES[machine].items():
        (path := folder / machine / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setattr(hardware, "ROOT", folder / machine)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

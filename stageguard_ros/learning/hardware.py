"""Where training runs, and in which number format."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from stageguard_ros.core.errors import StageGuardError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    @classmethod
    def choose(cls, name: str) -> Hardware:
        if name == "cuda" and not torch.cuda.is_available():
            raise StageGuardError("PyTorch finds no CUDA GPU; install a CUDA build or use the cpu")
        if name != "cpu" and torch.cuda.is_available():
            return cls(torch.device("cuda"), torch.cuda.get_device_capability()[0] >= 8)
        # Emulated bfloat16 is slower than float32, so it is used only where the CPU has it.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
        return cls(torch.device("cpu"), bool(native))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

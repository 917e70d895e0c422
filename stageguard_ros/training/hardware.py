"""Where training runs, in how many processes, and in which number format."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.vlm.pretrained import cpu_dtype

_PATIENCE = timedelta(hours=6)  # The other processes wait while the first prepares the texts.


@dataclass(frozen=True)
class Hardware:
    accelerator: Accelerator
    bfloat16: bool

    @classmethod
    def choose(cls, name: str) -> Hardware:
        if name == "cuda" and not torch.cuda.is_available():
            raise StageGuardError("PyTorch finds no CUDA GPU; install a CUDA build or use the cpu")
        cuda = name != "cpu" and torch.cuda.is_available()
        group = InitProcessGroupKwargs(timeout=_PATIENCE)
        # The buffers are constants, and to send them again would spoil a step with two passes.
        sharing = DistributedDataParallelKwargs(broadcast_buffers=False)
        accelerator = Accelerator(cpu=not cuda, kwargs_handlers=[group, sharing])
        if cuda:
            return cls(accelerator, torch.cuda.get_device_capability()[0] >= 8)
        return cls(accelerator, cpu_dtype() is torch.bfloat16)

    @property
    def device(self) -> torch.device:
        return torch.device(self.accelerator.device)

    @property
    def is_first(self) -> bool:
        return bool(self.accelerator.is_main_process)

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bfloat16 else torch.float32

    def put(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

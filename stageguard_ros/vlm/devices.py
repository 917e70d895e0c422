"""Where a pretrained model runs best."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def cpu_dtype() -> torch.dtype:
    """Emulated bfloat16 is slower than float32, so it is used only where the CPU has it."""
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if is_native else torch.float32

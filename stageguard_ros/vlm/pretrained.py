"""Loading and calling pretrained models through transformers."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from stageguard_ros.core.errors import StageGuardError


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def cpu_dtype() -> torch.dtype:
    """Emulated bfloat16 is slower than float32, so it is used only where the CPU has it."""
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def loading(name: str, fix: str) -> Iterator[None]:
    """Keeps transformers quiet, and words its errors."""
    transformers.logging.set_verbosity_error()  # It would list every layer that is left out.
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:300]
        raise StageGuardError(f"cannot load {name} ({cause}); {fix}") from error


def with_cache(model: Any, cache: Any) -> dict[str, Any]:
    """The key-value cache as arguments, under whichever name this transformers release uses."""
    is_renamed = "cache" in inspect.signature(model.forward).parameters
    return {"cache" if is_renamed else "past_key_values": cache, "use_cache": True}

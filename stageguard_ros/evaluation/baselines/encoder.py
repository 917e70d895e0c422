"""A frozen image encoder, shared by the peers that need one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

import numpy as np
import torch
import transformers

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.training.hardware import cpu_dtype

_MEAN, _SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


class FrozenEncoder:
    """A DINOv2-like model. It remembers what it has encoded."""

    def __init__(self, name: str) -> None:
        transformers.logging.disable_progress_bar()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._model = transformers.AutoModel.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise StageGuardError(
                f"cannot load {name} ({' '.join(str(error).split())[:300]}); "
                "give a DINOv2 model's hub name or folder as --peer-encoder"
            ) from error
        self._model.to(self._device).eval()
        self._known: dict[bytes, Floats] = {}

    def encode(self, moments: Iterable[Pixels]) -> Floats:
        """A row for each moment: every camera's class token and mean patch."""
        return np.stack([self._encode(images) for images in moments])

    @torch.no_grad()
    def _encode(self, images: Pixels) -> Floats:
        if (key := hashlib.sha1(images.tobytes()).digest()) not in self._known:
            pixels = ((torch.tensor(images) / 255 - _MEAN) / _SPREAD).permute(0, 3, 1, 2)
            with torch.autocast("cpu", enabled=cpu_dtype() is torch.bfloat16):
                hidden = self._model(pixel_values=pixels.to(self._device)).last_hidden_state.float()
            self._known[key] = (
                torch.cat([hidden[:, 0], hidden[:, 1:].mean(1)]).cpu().numpy().ravel()
            )
        return self._known[key]

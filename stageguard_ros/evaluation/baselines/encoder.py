"""Pretrained image encoders, for the baselines that need one."""

from typing import Any

import numpy as np
import torch
import transformers

from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.evaluation.clips import pixels
from stageguard_ros.evaluation.predictors import Stream
from stageguard_ros.files.cache import digest
from stageguard_ros.vlm.pretrained import best_device, cpu_dtype, loading

CLASS_TOKEN, MEAN_PATCH, MAX_PATCH = range(3)

_MEAN, _SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def load_pretrained(name: str, flag: str) -> Any:
    with loading(name, f"give a hub name or a folder as {flag}"):
        return transformers.AutoModel.from_pretrained(name, use_safetensors=True).to(best_device())


def normalised(images: Pixels | torch.Tensor) -> torch.Tensor:
    """From [image, row, column, colour], as ImageNet models take it."""
    scaled: torch.Tensor = (torch.asarray(images, copy=True) / 255 - _MEAN) / _SPREAD
    return scaled.permute(0, 3, 1, 2).to(best_device())


class FrozenEncoder:
    """A DINOv2-like model. It remembers what it has encoded."""

    def __init__(self, name: str) -> None:
        self._model = load_pretrained(name, "--peer-encoder").eval()
        self._known: dict[str, Floats] = {}

    def encode(self, stream: Stream, parts: tuple[int, ...] = (CLASS_TOKEN, MEAN_PATCH)) -> Floats:
        """A row for each observation, with those `parts` of every camera."""
        return np.stack([self._encode(pixels(each))[list(parts)].ravel() for each in stream])

    @torch.no_grad()
    def _encode(self, images: Pixels) -> Floats:
        if (key := digest("", [images.tobytes()])) not in self._known:
            with torch.autocast("cpu", enabled=cpu_dtype() is torch.bfloat16):
                hidden = self._model(pixel_values=normalised(images)).last_hidden_state.float()
            parts = [hidden[:, 0], hidden[:, 1:].mean(1), hidden[:, 1:].amax(1)]
            self._known[key] = torch.stack(parts).cpu().numpy()
        return self._known[key]

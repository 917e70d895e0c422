"""The pretrained SmolVLM2, cut down to the first layers of each tower."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.runtime.base_model import BaseModel


class VisionTower(nn.Module):
    """From RGB bytes to patch features. It stays frozen, so training encodes each frame once."""

    positions: Tensor

    def __init__(self, vision_model: Any, image_size: int) -> None:
        super().__init__()
        embeddings = vision_model.embeddings
        self.patch_embedding = embeddings.patch_embedding
        self.layers = vision_model.encoder.layers
        # SmolVLM spreads a small image over its whole grid of position embeddings.
        grid, patches = embeddings.num_patches_per_side, image_size // embeddings.patch_size
        cells = torch.arange(patches) * grid // patches
        table = embeddings.position_embedding.weight.detach()
        self.register_buffer("positions", table[(cells[:, None] * grid + cells).flatten()])

    def forward(self, images: Tensor) -> Tensor:
        pixels = images.float().permute(0, 3, 1, 2) / 127.5 - 1
        hidden: Tensor = self.patch_embedding(pixels).flatten(2).transpose(1, 2) + self.positions
        for layer in self.layers:
            hidden = layer(hidden, None)
        return hidden


@dataclass(frozen=True)
class Backbone:
    vision: VisionTower
    language: Any
    vision_width: int
    language_width: int


def load_backbone(base: BaseModel, settings: TrainSettings) -> Backbone:
    folder = base.fetch("config.json").parent
    base.fetch("model.safetensors")
    config = transformers.AutoConfig.from_pretrained(folder)
    if config.model_type != "smolvlm":
        raise StageGuardError(f"{base.name} is a {config.model_type} model; use a SmolVLM2")
    config.vision_config.num_hidden_layers = settings.vision_layers
    config.text_config.num_hidden_layers = settings.language_layers
    transformers.logging.set_verbosity_error()  # It would list every layer that is left out.
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        folder, config=config, dtype=torch.float32, attn_implementation="eager"
    )
    model.requires_grad_(False).eval()
    return Backbone(
        VisionTower(model.vision_model, settings.image_size),
        model.text_model,
        config.vision_config.hidden_size,
        config.text_config.hidden_size,
    )

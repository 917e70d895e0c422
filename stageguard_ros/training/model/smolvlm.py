"""SmolVLM2, in either size."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from stageguard_ros.training.model.backbone import Backbone
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.vlm.pretrained import loading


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
        pixels = (images.float().permute(0, 3, 1, 2) / 127.5 - 1).to(self.positions.dtype)
        hidden: Tensor = self.patch_embedding(pixels).flatten(2).transpose(1, 2) + self.positions
        for layer in self.layers:
            hidden = layer(hidden, None)
        return hidden


def load(folder: Path, settings: TrainSettings) -> Backbone:
    config = transformers.AutoConfig.from_pretrained(folder)
    config.vision_config.num_hidden_layers = settings.vision_layers
    config.text_config.num_hidden_layers = settings.language_layers
    with loading(str(folder), "download it again"):
        whole = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, config=config, dtype=torch.float32, attn_implementation="eager"
        )
    model = whole.requires_grad_(False).eval().model
    vision, language = VisionTower(model.vision_model, settings.image_size), model.text_model
    embeddings = language.embed_tokens.weight.detach()
    del language.embed_tokens  # The student is handed embeddings, and need not carry the table.
    return Backbone(
        vision,
        language,
        embeddings,
        whole.lm_head.weight.detach(),
        language_key="model.text_model",
        embeddings_key="model.text_model.embed_tokens.weight",
        stored_as={
            "model.vision_model.embeddings.patch_embedding": vision.patch_embedding,
            "model.vision_model.encoder.layers": vision.layers,
            "model.text_model.layers": language.layers,
        },
    )

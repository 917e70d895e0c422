"""SmolVLM2, in either size."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from stageguard_ros.training.model.backbone import Backbone, Sublayer
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.vlm.pretrained import loading

_VISION_LAYERS = "model.vision_model.encoder.layers"


class VisionTower(nn.Module):
    """From RGB bytes to patch features. It stays frozen, so training encodes each frame once."""

    positions: Tensor

    def __init__(self, vision_model: Any, image_size: int) -> None:
        super().__init__()
        embeddings = vision_model.embeddings
        # A matrix product and not a convolution, so that it is quantised with the others.
        filters, self._patch_side = embeddings.patch_embedding, embeddings.patch_size
        self.patch_embedding = nn.Linear(filters.weight[0].numel(), len(filters.weight))
        self.patch_embedding.requires_grad_(False)
        self.patch_embedding.weight.data = filters.weight.movedim(1, -1).flatten(1)
        self.patch_embedding.bias.data = filters.bias
        self.layers = vision_model.encoder.layers
        # SmolVLM spreads a small image over its whole grid of position embeddings.
        grid, patches = embeddings.num_patches_per_side, image_size // embeddings.patch_size
        cells = torch.arange(patches) * grid // patches
        table = embeddings.position_embedding.weight.detach()
        self.register_buffer("positions", table[(cells[:, None] * grid + cells).flatten()])

    def forward(self, images: Tensor) -> Tensor:
        side = self._patch_side
        cut = images.float().flatten(2).unflatten(2, (-1, 3 * side)).unflatten(1, (-1, side))
        pixels = cut.transpose(2, 3).flatten(1, 2).flatten(2) / 127.5 - 1
        hidden: Tensor = self.patch_embedding(pixels.to(self.positions.dtype)) + self.positions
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
            _VISION_LAYERS: vision.layers,
            "model.text_model.layers": language.layers,
        },
        sublayers=[
            each
            for number, layer in enumerate(vision.layers)
            for each in _sublayers(layer, f"{_VISION_LAYERS}.{number}")
        ],
    )


def _sublayers(layer: Any, key: str) -> Iterator[Sublayer]:
    attention = [f"self_attn.{each}_proj" for each in ("q", "k", "v", "out")]
    for (*names, last), width in (
        (attention, layer.self_attn.head_dim),
        (("mlp.fc1", "mlp.fc2"), 0),
    ):
        inputs = {f"{key}.{name}": layer.get_submodule(name) for name in names}
        yield Sublayer(inputs, layer.get_submodule(last), f"{key}.{last}", width)

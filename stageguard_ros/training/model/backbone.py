"""What training needs of a pretrained VLM. Each family of models has a module that supplies it."""

import importlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.training.settings import TrainSettings

# By the `model_type` in config.json. Each has `load(folder, settings)`, returning a `Backbone`.
_FAMILIES = {"smolvlm": "stageguard_ros.training.model.smolvlm"}


@dataclass(frozen=True)
class Sublayer:
    """The products before and after a block's attention heads, or with no width, its neurons.

    Keys are their names in the checkpoint.
    """

    inputs: Mapping[str, nn.Linear]
    output: nn.Linear
    output_key: str
    head_width: int = 0


@dataclass(frozen=True)
class Backbone:
    """The first layers of each tower, frozen.

    `vision` maps RGB bytes [image, row, column, colour] to [image, patch, feature]. `language` is
    a Llama-like decoder that takes embeddings, a 4-D mask and positions. `stored_as` gives the
    checkpoint's name for each part whose matrices a slim bundle leaves out. `sublayers` are
    the vision tower's.
    """

    vision: nn.Module
    language: Any
    embeddings: Tensor
    language_head: Tensor
    language_key: str
    embeddings_key: str
    stored_as: Mapping[str, nn.Module]
    sublayers: Sequence[Sublayer]

    @property
    def width(self) -> int:
        return self.embeddings.shape[1]


def load_backbone(base: BaseModel, settings: TrainSettings) -> Backbone:
    config = base.fetch("config.json")
    if (family := json.loads(config.read_bytes()).get("model_type")) not in _FAMILIES:
        raise StageGuardError(
            f"{base.name} is a {family} model; use one of type {listing(_FAMILIES)}"
        )
    base.fetch("model.safetensors")
    backbone: Backbone = importlib.import_module(_FAMILIES[family]).load(config.parent, settings)
    return backbone

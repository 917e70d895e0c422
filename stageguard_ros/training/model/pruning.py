"""Narrows the vision tower to the attention heads and neurons that matter in the demonstrations.

The student then learns from the narrow tower's features, so no weight has to be tuned again.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from stageguard_ros.runtime.assembly import KEPT_COLUMNS, KEPT_ROWS
from stageguard_ros.training.model.backbone import Backbone, Sublayer
from stageguard_ros.training.settings import TrainSettings

# As the adapter file holds it: what each matrix keeps, and the biases that make up for the rest.
Pruning = dict[str, np.ndarray]


@torch.no_grad()
def choose_pruning(backbone: Backbone, images: Tensor, settings: TrainSettings) -> Pruning:
    """Keeps what moves the tower's features most over `images`. The rest gives its mean."""
    seen: dict[nn.Module, Tensor] = {}
    hooks = [
        each.output.register_forward_pre_hook(lambda layer, given: seen.update({layer: given[0]}))
        for each in backbone.sublayers
    ]
    spread = backbone.vision(images).std(dim=(0, 1)) + 1e-6
    for hook in hooks:
        hook.remove()
    pruning: Pruning = {}
    for each in backbone.sublayers:
        variance, mean = torch.var_mean(seen[each.output], dim=(0, 1))
        effects = variance * (each.output.weight / spread[:, None]).square().sum(dim=0)
        units = torch.arange(len(effects)).reshape(-1, each.head_width or 1)
        count = settings.vision_heads if each.head_width else settings.vision_neurons
        kept = units[effects[units].sum(dim=1).argsort(descending=True)[:count]].flatten().sort()[0]
        *indices, bias = _keys(each)
        pruning |= dict.fromkeys(indices, kept.short().numpy())
        pruning[bias] = (
            each.output.bias + each.output.weight @ mean.index_fill(0, kept, 0)
        ).numpy()
    return pruning


def stored_pruning(backbone: Backbone, adapter: Mapping[str, np.ndarray]) -> Pruning:
    """Empty for a bundle whose tower is whole."""
    keys = (key for each in backbone.sublayers for key in _keys(each))
    return {key: adapter[key] for key in keys if key in adapter}


def prune(backbone: Backbone, pruning: Pruning) -> None:
    for each in backbone.sublayers if pruning else ():
        *_, kept, bias = (torch.tensor(pruning[key]) for key in _keys(each))
        kept, output = kept.long(), each.output
        for layer in each.inputs.values():
            layer.weight.data, layer.bias.data = layer.weight[kept], layer.bias[kept]
        output.weight.data, output.bias.data = output.weight[:, kept], bias


def _keys(sublayer: Sublayer) -> list[str]:
    rows = [f"{key}.weight.{KEPT_ROWS}" for key in sublayer.inputs]
    return [*rows, f"{sublayer.output_key}.weight.{KEPT_COLUMNS}", f"{sublayer.output_key}.bias"]

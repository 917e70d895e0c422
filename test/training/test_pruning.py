from copy import deepcopy

import numpy as np
import torch
from safetensors.numpy import save_file

from stageguard_ros.runtime.assembly import Weights
from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.training.model.backbone import load_backbone
from stageguard_ros.training.model.pruning import choose_pruning, prune
from stageguard_ros.training.settings import TrainSettings


def test_what_is_kept_beats_an_arbitrary_choice_and_a_slim_bundle_finds_it(bundle, tmp_path):
    base = BaseModel(TrainSettings.base_model)
    backbone = load_backbone(base, TrainSettings(vision_layers=1, language_layers=1))
    seen, unseen = (torch.tensor(each["images"]) for each in reference_cases(bundle, "vision"))
    whole, chosen = backbone.vision(unseen), choose_pruning(backbone, seen, TrainSettings())
    first = {key: np.arange(len(its)) if "kept" in key else its for key, its in chosen.items()}
    prune(arbitrary := deepcopy(backbone), first)
    prune(backbone, chosen)
    errors = [(each.vision(unseen) - whole).square().mean() for each in (backbone, arbitrary)]
    assert errors[0] < errors[1] / 2

    save_file(chosen, tmp_path / "adapter")
    weights = Weights(base, tmp_path / "adapter")
    assert [each.output.weight.shape for each in backbone.sublayers] == [(768, 512), (768, 768)]
    for each in backbone.sublayers:
        for key, layer in {**each.inputs, each.output_key: each.output}.items():
            assert np.array_equal(weights[f"{key}.weight"], layer.weight)

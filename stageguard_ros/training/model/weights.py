"""A student's trained weights, as a bundle keeps them for `train --init`."""

from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors.numpy import load_file
from torch import Tensor

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import ADAPTER
from stageguard_ros.training.model.student import StudentModel

Weights = dict[str, Tensor]

# Stored as they apply to a patch's raw features, so that the next projection can be another.
DETECTORS, _DETECTOR_BIAS = "pooler.detect.weight", "pooler.detect.bias"
_LANGUAGE = "decider.language."
_LEARNED_ANEW = ("decider.word_head.", "decider.option_head.")


def _names(model: StudentModel) -> list[str]:
    trained = (name for name, each in model.named_parameters() if each.requires_grad)
    return [name for name in trained if not name.startswith(_LEARNED_ANEW)]


@torch.no_grad()
def halve_heads(model: StudentModel) -> dict[str, np.ndarray]:
    """Rounds the heads' matrices to fp16, which keeps a slim bundle small, and returns them."""
    names = (name for name in _names(model) if not name.startswith((_LANGUAGE, DETECTORS)))
    matrices = {name: its for name in names if (its := model.get_parameter(name)).ndim == 2}
    return {name: its.copy_(its.half()).half().numpy() for name, its in matrices.items()}


def stored_weights(model: StudentModel) -> dict[str, np.ndarray]:
    """All but the LoRA pairs, which the adapter file holds under the base model's keys."""
    state = model.state_dict()
    weights = {name: state[name] for name in _names(model) if not name.startswith(_LANGUAGE)}
    weights[DETECTORS] = weights[DETECTORS] @ model.projection.basis.T
    weights[_DETECTOR_BIAS] = weights[_DETECTOR_BIAS] - weights[DETECTORS] @ model.projection.mean
    return {name: each.numpy() for name, each in weights.items()}


def read_weights(bundle: Bundle, language_key: str) -> Weights:
    stored = load_file(bundle.folder / ADAPTER)
    if DETECTORS not in stored:
        try:
            stored |= _from_graphs(bundle)
        except (KeyError, ValueError) as error:
            raise StageGuardError(
                f"cannot find the trained weights in the graphs of {bundle.folder} ({error}); "
                "train on its demonstrations and the new runs together, without --init"
            ) from error
    weights = {}
    for key, array in stored.items():
        layer, _, half = key.removeprefix(f"{language_key}.").partition(".weight.")
        weights[f"{_LANGUAGE}{layer}.{half}.default.weight" if half else key] = torch.tensor(array)
    return weights


@torch.no_grad()
def load_weights(model: StudentModel, weights: Mapping[str, Tensor]) -> None:
    """The model's projection must start with the directions of the detectors in `weights`."""
    detectors, projection = weights[DETECTORS], model.projection
    scales = detectors.norm(dim=1) / projection.basis[:, : len(detectors)].norm(dim=0)
    own = {
        **model.decider.readout.state_dict(
            prefix="decider.readout."
        ),  # The first release had none.
        **weights,
        DETECTORS: scales[:, None] * torch.eye(*model.pooler.detect.weight.shape),
        _DETECTOR_BIAS: weights[_DETECTOR_BIAS] + detectors @ projection.mean,
    }
    for name in _names(model):
        model.get_parameter(name).copy_(own[name])


def _from_graphs(bundle: Bundle) -> dict[str, np.ndarray]:
    """The first release kept them nowhere else. Its exporter transposed some, and took the name."""
    found: dict[str, np.ndarray] = {}
    for graph in ("vision", "decision"):
        model = onnx.load(
            bundle.folder / bundle.manifest.graphs[graph].onnx, load_external_data=False
        )
        inline = (each for each in model.graph.initializer if not each.external_data)
        found |= {f"{each.name}@{graph}": numpy_helper.to_array(each) for each in inline}
    named = {name.partition("@")[0]: array for name, array in found.items()}

    def shaped(graph: str, *shape: int) -> np.ndarray:
        (only,) = (a for name, a in found.items() if name.endswith(graph) and a.shape == shape)
        return only

    detectors, width = len(named[_DETECTOR_BIAS]), len(named["pooler.project.bias"])
    weight = named[DETECTORS] / named["pooler.spread"]
    return {
        **{name: each for name, each in named.items() if name.startswith(("pooler.", "decider."))},
        DETECTORS: weight,
        _DETECTOR_BIAS: named[_DETECTOR_BIAS] - weight @ named["pooler.mean"],
        "pooler.combine.weight": shaped("vision", detectors, detectors).T,
        "pooler.project.weight": shaped("vision", detectors, width).T,
        "decider.answer": shaped("decision", 1, bundle.manifest.questions, width)[0, 0],
        "decider.heads.weight": shaped("decision", width, 2).T,
    }

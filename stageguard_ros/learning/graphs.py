"""The student as ONNX graphs with static shapes, whose base weights live in another file."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from stageguard_ros.learning.backbone import VisionTower
from stageguard_ros.learning.model import QUESTIONS, Decider, FramePooler
from stageguard_ros.runtime.assembly import Ingredient
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.manifest import GraphFiles

_OPSET = 18  # The newest that TensorRT 10.3 parses without the fused attention operators.


class VisionGraph(nn.Module):
    output = "tokens"

    def __init__(self, tower: VisionTower, pooler: FramePooler) -> None:
        super().__init__()
        self.tower = tower
        self.pooler = pooler

    def forward(self, images: Tensor) -> Tensor:
        tokens: Tensor = self.pooler(self.tower(images))
        return tokens


class DecisionGraph(nn.Module):
    output = "answers"

    def __init__(self, decider: Decider) -> None:
        super().__init__()
        self.decider = decider

    def forward(
        self,
        frames: Tensor,
        text: Tensor,
        text_owner: Tensor,
        text_position: Tensor,
        joints: Tensor | None = None,
    ) -> Tensor:
        asks = torch.arange(QUESTIONS, dtype=torch.float32)[None]
        joints = None if joints is None else joints[None]
        logits: Tensor = self.decider(frames[None], joints, text, text_owner, text_position, asks)
        return logits[0].sigmoid()


Graph = VisionGraph | DecisionGraph


def run(graph: Graph, inputs: Tensors) -> np.ndarray:
    with torch.no_grad():
        return np.asarray(graph(*map(torch.tensor, inputs.values())).numpy())


def export(
    graph: Graph, example: Tensors, base: Mapping[str, np.ndarray], folder: Path, files: GraphFiles
) -> list[Ingredient]:
    """Write the graph without the matrices found in `base`. Returns the recipe for those."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            graph.eval(),
            tuple(map(torch.tensor, example.values())),
            input_names=list(example),
            output_names=[graph.output],
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    recipe, offset = [], 0
    for tensor in model.graph.initializer:
        # The exporter renames and transposes weights, so they are recognised by value.
        values = numpy_helper.to_array(tensor)
        if ingredient := _recognise(values, base):
            onnx.external_data_helper.set_external_data(
                tensor, files.weights, offset, values.nbytes
            )
            tensor.ClearField("raw_data")
            recipe.append(ingredient)
            offset += values.nbytes
    # Stack traces would put the trainer's paths into every bundle.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        part.ClearField("metadata_props")
    (folder / files.onnx).write_bytes(model.SerializeToString())
    return recipe


def _recognise(values: np.ndarray, base: Mapping[str, np.ndarray]) -> Ingredient | None:
    for key, tensor in base.items():
        for transposed in (False, True):
            candidate = tensor.T if transposed else tensor
            same_start = candidate.shape == values.shape and np.array_equal(candidate[0], values[0])
            if same_start and np.array_equal(candidate, values):
                return Ingredient(key, transposed)
    return None

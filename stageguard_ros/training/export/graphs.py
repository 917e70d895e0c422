"""The student as ONNX graphs with static shapes, whose base weights live in another file."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from stageguard_ros.runtime.assembly import Ingredient
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.training.model.pooler import scene_statistics
from stageguard_ros.training.model.student import QUESTIONS, Decider, StudentModel

_OPSET = 18  # The newest that TensorRT 10.3 parses without the fused attention operators.


class VisionGraph(nn.Module):
    outputs = ("tokens", "scene", "verified", "objections")

    def __init__(self, tower: nn.Module, model: StudentModel) -> None:
        super().__init__()
        self.tower = tower
        self.projection = model.projection
        self.pooler = model.pooler
        self.verifier = model.verifier

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        patches = self.tower(images)
        projected = self.projection(patches)
        logits, objections = self.verifier(projected[None])
        return self.pooler(projected), scene_statistics(patches), logits[0, :, 0], objections[0]


class DecisionGraph(nn.Module):
    """With `words` among its inputs it is the explainer, and gives the logits of each next word."""

    def __init__(self, decider: Decider, explains: bool = False) -> None:
        super().__init__()
        self.decider = decider
        self.outputs = ("logits",) if explains else ("answers",)

    def forward(
        self,
        frames: Tensor,
        text: Tensor,
        text_owner: Tensor,
        text_position: Tensor,
        joints: Tensor | None = None,
        words: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        count = QUESTIONS if words is None else 1
        asks = torch.arange(count, dtype=torch.float32)[None].to(frames.device)
        joints, words = (None if each is None else each[None] for each in (joints, words))
        logits, word_logits = self.decider(
            frames[None], joints, text, text_owner, text_position, asks, words
        )
        return (logits[0].sigmoid() if words is None else word_logits[0],)


Graph = VisionGraph | DecisionGraph


def _tensors(inputs: Tensors) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in inputs.items()}


def run(graph: Graph, inputs: Tensors) -> Tensors:
    with torch.no_grad():
        outputs = zip(graph.outputs, graph(**_tensors(inputs)), strict=True)
        return {name: each.contiguous().numpy() for name, each in outputs}


def export(
    graph: Graph,
    example: Tensors,
    base: Mapping[str, np.ndarray],
    path: Path,
    weights: str,
    layout: dict[Ingredient, int],
) -> None:
    """Write the graph without the matrices found in `base`, which the file `weights` will hold.

    `layout` gives each one's offset in that file, and gains those that it lacks.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            graph.eval(),
            kwargs=_tensors(example),
            input_names=list(example),
            output_names=list(graph.outputs),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for tensor in model.graph.initializer:
        # The exporter renames and transposes weights, so they are recognised by value.
        values = numpy_helper.to_array(tensor)
        if ingredient := _recognise(values, base):
            offset = layout.setdefault(ingredient, sum(base[each.key].nbytes for each in layout))
            onnx.external_data_helper.set_external_data(tensor, weights, offset, values.nbytes)
            tensor.ClearField("raw_data")
    # Stack traces would put the trainer's paths into every bundle.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        part.ClearField("metadata_props")
    path.write_bytes(model.SerializeToString())


def _recognise(values: np.ndarray, base: Mapping[str, np.ndarray]) -> Ingredient | None:
    for key, tensor in base.items():
        for transposed in (False, True):
            candidate = tensor.T if transposed else tensor
            same_start = candidate.shape == values.shape and np.array_equal(candidate[0], values[0])
            if same_start and np.array_equal(candidate, values):
                return Ingredient(key, transposed)
    return None

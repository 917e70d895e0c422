"""The student as ONNX graphs with static shapes, whose base weights live in another file."""

import logging
import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxscript import opset18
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


class LanguageGraph(nn.Module):
    outputs: tuple[str, ...]

    def __init__(self, decider: Decider) -> None:
        super().__init__()
        self.decider = decider


class InstructionsGraph(LanguageGraph):
    """It runs once for each plan, and not at every decision."""

    outputs = ("keys_and_values",)

    def forward(self, text: Tensor, text_owner: Tensor, text_position: Tensor) -> tuple[Tensor]:
        return (self.decider.read(text, text_owner, text_position),)


class DecisionGraph(LanguageGraph):
    outputs = ("answers",)

    def forward(
        self,
        frames: Tensor,
        keys_and_values: Tensor,
        text_owner: Tensor,
        joints: Tensor | None = None,
    ) -> tuple[Tensor]:
        frames, joints, asks = _batch_of_one(frames, joints, QUESTIONS)
        return (self.decider.judge(frames, joints, keys_and_values, text_owner, asks)[0].sigmoid(),)


class ExplainerGraph(LanguageGraph):
    """Gives the logits of each next word."""

    outputs = ("logits",)

    def forward(
        self,
        frames: Tensor,
        text: Tensor,
        text_owner: Tensor,
        text_position: Tensor,
        words: Tensor,
        joints: Tensor | None = None,
    ) -> tuple[Tensor]:
        *window, asks = _batch_of_one(frames, joints, 1)
        return (self.decider(*window, text, text_owner, text_position, asks, words[None])[1][0],)


Graph = VisionGraph | LanguageGraph


def _batch_of_one(
    frames: Tensor, joints: Tensor | None, questions: int
) -> tuple[Tensor, Tensor | None, Tensor]:
    asks = torch.arange(questions, dtype=torch.float32)[None].to(frames.device)
    return frames[None], None if joints is None else joints[None], asks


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
            custom_translation_table={torch.ops.aten.gelu.default: _gelu},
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


def _gelu(x: Any, approximate: str = "none") -> Any:
    """Opset 18 has none. ONNX Runtime fuses these spellings of it, and not the exporter's own."""
    op: Any = opset18  # Its annotations refuse the plain numbers that it accepts.
    if approximate == "tanh":
        inner = op.Add(x, op.Mul(op.Pow(x, 3.0), 0.044715))
        gate = op.Tanh(op.Mul(inner, math.sqrt(2 / math.pi)))
    else:
        gate = op.Erf(op.Div(x, math.sqrt(2)))
    return op.Mul(op.Mul(x, 0.5), op.Add(gate, 1.0))


def _recognise(values: np.ndarray, base: Mapping[str, np.ndarray]) -> Ingredient | None:
    for key, tensor in base.items():
        for transposed in (False, True):
            candidate = tensor.T if transposed else tensor
            same_start = candidate.shape == values.shape and np.array_equal(candidate[0], values[0])
            if same_start and np.array_equal(candidate, values):
                return Ingredient(key, transposed)
    return None

"""Writes a trained student as a bundle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from peft.tuners.lora import LoraLayer
from safetensors.numpy import save

from stageguard_ros.core.lpu import LpuWindow, WindowView
from stageguard_ros.core.samples import Floats
from stageguard_ros.files.atomic import write_json
from stageguard_ros.learning import graphs
from stageguard_ros.learning.backbone import VisionTower
from stageguard_ros.learning.demonstrations import Demonstration
from stageguard_ros.learning.graphs import DecisionGraph, VisionGraph
from stageguard_ros.learning.model import StudentModel
from stageguard_ros.runtime.assembly import checksums, write_base_files
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.manifest import ADAPTER, RECIPE, REFERENCE, Manifest
from stageguard_ros.runtime.prompts import Prompt
from stageguard_ros.runtime.student import decision_inputs

_REFERENCE_IMAGES = 2
_REFERENCE_WINDOWS = 6


def write_bundle(
    folder: Path,
    manifest: Manifest,
    tower: VisionTower,
    model: StudentModel,
    demonstrations: Sequence[Demonstration],
    prompt: Prompt,
) -> None:
    """Fill the empty `folder`. This merges the adapter into `model`, which cannot train after."""
    vision, decision = VisionGraph(tower.cpu(), model.pooler), DecisionGraph(model.decider)
    images = [{"images": d.example_images} for d in demonstrations[:_REFERENCE_IMAGES]]
    views = _views(demonstrations[0], manifest, model)
    parts: dict[str, tuple[graphs.Graph, Sequence[Tensors]]] = {
        "vision": (vision, images),
        "decision": (decision, [decision_inputs(view, prompt) for view in views]),
    }
    # The reference comes from the model as trained, so it also checks the merge and the export.
    reference: dict[str, np.ndarray] = {}
    for name, (graph, cases) in parts.items():
        reference |= {f"{name}/in/{key}": np.stack([c[key] for c in cases]) for key in cases[0]}
        reference[f"{name}/out/{graph.output}"] = np.stack([graphs.run(graph, c) for c in cases])
    (folder / REFERENCE).write_bytes(save(reference))
    (folder / ADAPTER).write_bytes(save(_merge_adapter(model)))

    base = _base_matrices(tower, model)
    recipe = {
        name: graphs.export(graph, cases[0], base, folder, manifest.graphs[name])
        for name, (graph, cases) in parts.items()
    }
    digest = write_base_files(folder, manifest, recipe)
    listed = {name: [asdict(item) for item in items] for name, items in recipe.items()}
    write_json(folder / RECIPE, {"base_digest": digest, "graphs": listed})
    files = (*manifest.own_files, *manifest.base_files)
    replace(manifest, checksums=checksums(folder, files)).write(folder)


def _views(
    demonstration: Demonstration, manifest: Manifest, model: StudentModel
) -> list[WindowView[Floats]]:
    """Windows from a real run: at its transitions, where errors matter most, and spread over it."""
    times, poses = demonstration.times_s, demonstration.poses(manifest.inputs)
    moments = [change.time_s for change in demonstration.truth.transitions][:3]
    moments += list(np.linspace(times[0], times[-1], _REFERENCE_WINDOWS - len(moments)))
    window: LpuWindow[Floats] = LpuWindow(manifest.inputs)
    with torch.no_grad():
        tokens = model.pooler(torch.tensor(demonstration.patches[:, 0]).float()).numpy()
    views = [
        window.push(*row) for row in zip(times, poses, demonstration.joints, tokens, strict=True)
    ]
    return [views[int(np.abs(times - moment).argmin())] for moment in moments]


def _merge_adapter(model: StudentModel) -> dict[str, np.ndarray]:
    """Fold each LoRA pair into its layer, and return the pairs under the base model's keys."""
    language, adapter = model.decider.language, {}
    for name, layer in list(language.named_modules()):
        if isinstance(layer, LoraLayer):
            key = f"model.text_model.{name}.weight"
            adapter[f"{key}.lora_A"] = layer.lora_A["default"].weight.detach().numpy()
            adapter[f"{key}.lora_B"] = layer.lora_B["default"].weight.detach().numpy()
            layer.merge()
            language.set_submodule(name, layer.get_base_layer())
    return adapter


def _base_matrices(tower: VisionTower, model: StudentModel) -> dict[str, np.ndarray]:
    modules = {
        "model.vision_model.embeddings.patch_embedding": tower.patch_embedding,
        "model.vision_model.encoder.layers": tower.layers,
        "model.text_model.layers": model.decider.language.layers,
    }
    return {
        f"{prefix}.{name}": weight.detach().numpy()
        for prefix, module in modules.items()
        for name, weight in module.named_parameters()
        if weight.ndim > 1
    }

"""Writes a trained student as a bundle."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.samples import Floats
from stageguard_ros.files.atomic import write_json
from stageguard_ros.runtime import done_frames
from stageguard_ros.runtime.assembly import Ingredient, Recipe, checksums, write_base_files
from stageguard_ros.runtime.backends.base import Tensors
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import (
    ADAPTER,
    DONE_FRAMES,
    EXPLAINER,
    INSTRUCTIONS,
    OOD_DETECTOR,
    RECIPE,
    REFERENCE,
    Manifest,
)
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.runtime.student import window_inputs
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.export import graphs
from stageguard_ros.training.export.graphs import (
    DecisionGraph,
    ExplainerGraph,
    InstructionsGraph,
    VisionGraph,
)
from stageguard_ros.training.export.ood import fit_ood_detector
from stageguard_ros.training.inference import Inference
from stageguard_ros.training.model.backbone import Backbone
from stageguard_ros.training.model.pruning import Pruning
from stageguard_ros.training.model.student import merge_adapter
from stageguard_ros.training.model.weights import halve_heads, stored_weights

_REFERENCE_IMAGES = 2
_REFERENCE_WINDOWS = 6


def write_bundle(
    folder: Path,
    manifest: Manifest,
    backbone: Backbone,
    pruning: Pruning,
    student: Inference,
    demonstrations: Sequence[Demonstration],
    parent: Bundle | None,
) -> None:
    """Fill the empty `folder`. This merges the adapter into the model, which cannot train after."""
    model, writer = student.model.cpu().eval(), student.writer
    heads = halve_heads(model)
    images = [{"images": d.example_images} for d in demonstrations[:_REFERENCE_IMAGES]]
    views = _views(demonstrations[0], student)
    instructions = [stage.instruction for stage in demonstrations[0].truth.task.leaves]
    prompt = writer.pack(instructions, manifest.questions)[0]
    reader = InstructionsGraph(model.decider)
    read = {**graphs.run(reader, prompt.inputs), "text_owner": prompt.text_owner}
    parts: dict[str, tuple[graphs.Graph, Sequence[Tensors]]] = {
        "vision": (VisionGraph(backbone.vision, model), images),
        INSTRUCTIONS: (reader, [prompt.inputs]),
        "decision": (DecisionGraph(model.decider), [window_inputs(v) | read for v in views]),
    }
    if wording := manifest.wording:
        case = window_inputs(views[0]) | writer.write(instructions[:1], wording.text_tokens).inputs
        case["words"] = writer.embed(np.resize(wording.vocabulary[1:], wording.length - 1))
        parts[EXPLAINER] = ExplainerGraph(model.decider), [case]
    # The reference comes from the model as trained, so it also checks the merge and the export.
    reference: dict[str, np.ndarray] = {}
    for name, (graph, cases) in parts.items():
        for side, rows in (("in", cases), ("out", [graphs.run(graph, case) for case in cases])):
            reference |= {f"{name}/{side}/{k}": np.stack([r[k] for r in rows]) for k in rows[0]}
    (folder / REFERENCE).write_bytes(save(reference))
    trained = stored_weights(model) | merge_adapter(model.decider, backbone.language_key)
    (folder / ADAPTER).write_bytes(save(trained | heads | pruning))
    earlier = OodDetector.read(parent.folder / OOD_DETECTOR) if parent else None
    (folder / OOD_DETECTOR).write_bytes(fit_ood_detector(demonstrations, earlier).to_bytes())
    shown = ChainMap(*(dict(each.done_frames) for each in demonstrations))
    if parent:
        shown.maps.append(dict(done_frames.read_done_frames(parent)))
    own = {text: shown[text] for text in model.instructions if text in shown}
    (folder / DONE_FRAMES).write_bytes(done_frames.to_bytes(own))

    base = _base_matrices(backbone) | {name: its.astype(np.float32) for name, its in heads.items()}
    layouts: dict[str, dict[Ingredient, int]] = {}
    for name, (graph, cases) in parts.items():
        files = manifest.graphs[name]
        layout = layouts.setdefault(files.weights, {})
        graphs.export(graph, cases[0], base, folder / files.onnx, files.weights, layout)
    recipe = Recipe(backbone.embeddings_key, {name: [*its] for name, its in layouts.items()})
    digest = write_base_files(folder, manifest, recipe)
    write_json(folder / RECIPE, {"base_digest": digest, **asdict(recipe)})
    names = (*manifest.own_files, *manifest.base_files)
    replace(manifest, checksums=checksums(folder, names)).write(folder)


def _views(demonstration: Demonstration, student: Inference) -> list[WindowView[Floats]]:
    """Windows from a real run: at its transitions, where errors matter most, and spread over it."""
    times, views = demonstration.times_s, student.views(demonstration)
    moments = [change.time_s for change in demonstration.truth.transitions][:3]
    moments += list(np.linspace(times[0], times[-1], _REFERENCE_WINDOWS - len(moments)))
    return [views[int(np.abs(times - moment).argmin())] for moment in moments]


def _base_matrices(backbone: Backbone) -> dict[str, np.ndarray]:
    return {
        f"{prefix}.{name}": weight.detach().numpy()
        for prefix, module in backbone.stored_as.items()
        for name, weight in module.named_parameters()
        if weight.ndim > 1
    }

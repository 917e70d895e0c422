"""`bundle.json`: what a bundle holds and what its student expects."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.multiple_choice import Trait
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.stored import DAMAGED, from_stored, to_stored

# 2 adds the scores of options, 3 a second statistic of the scene, and 4 the verifier.
BUNDLE_VERSION = 4

MANIFEST = "bundle.json"
ADAPTER = "adapter.safetensors"
REFERENCE = "reference.safetensors"
RECIPE = "recipe.json"
TOKENIZER = "tokenizer.json"
EMBEDDINGS = "embeddings.npy"
OOD_DETECTOR = "familiarity.safetensors"
DONE_FRAMES = "done_frames.safetensors"
MODEL_CARD = "README.md"

DECIDING = ("vision", "decision")
EXPLAINER = "explainer"


@dataclass(frozen=True)
class GraphFiles:
    onnx: str
    weights: str


@dataclass(frozen=True)
class Calibration:
    """`sharpness` multiplies the logit of done. The thresholds are for what comes of that."""

    sharpness: float = 1.0
    thresholds: Thresholds = field(default_factory=Thresholds)

    def apply(self, probability: float) -> float:
        yes, no = abs(probability) ** self.sharpness, abs(1 - probability) ** self.sharpness
        return float(yes / (yes + no))


@dataclass(frozen=True)
class WordingSpec:
    """The explainer's sizes, and the base model's token for each output. The first stops."""

    text_tokens: int
    length: int
    vocabulary: Sequence[int]


@dataclass(frozen=True)
class Manifest:
    """`checksums` lists every file. A slim bundle lacks those that come from the base model.

    `verified` are the instructions that the vision graph judges too, in the order of its outputs.
    """

    base_model: str
    inputs: InputSpec
    resize: str
    image_size: int
    text_tokens: int
    questions: int
    graphs: Mapping[str, GraphFiles]
    tasks: tuple[Task, ...]
    robot: Robot
    calibration: Calibration
    wording: WordingSpec | None
    checksums: Mapping[str, str]
    training: Mapping[str, Any]
    default_task: str = ""
    traits: tuple[Trait, ...] = ()
    verified: tuple[str, ...] = ()
    version: int = 1

    @property
    def instructions(self) -> set[str]:
        return {stage.instruction for task in self.tasks for stage in task.leaves}

    @property
    def weights_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(graph.weights for graph in self.graphs.values()))

    @property
    def base_files(self) -> tuple[str, ...]:
        return (TOKENIZER, EMBEDDINGS, *self.weights_files)

    @property
    def own_files(self) -> tuple[str, ...]:
        graphs = (graph.onnx for graph in self.graphs.values())
        optional = (DONE_FRAMES,) * bool(self.verified or DONE_FRAMES in self.checksums)
        return (ADAPTER, REFERENCE, RECIPE, OOD_DETECTOR, *graphs, *optional)

    @property
    def is_slim(self) -> bool:
        return EMBEDDINGS not in self.checksums

    @property
    def rate_hz(self) -> float:
        """The decision rate that training assumed. Where a bundle does not say, it was 5."""
        return float(self.training.get("rate_hz", 5.0))

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, to_stored(self, self.version))

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        try:
            manifest = from_stored(json.loads(path.read_bytes()), cls, BUNDLE_VERSION, path)
            names = {*manifest.checksums, *manifest.own_files, *manifest.base_files}
            if any(Path(name).name != name for name in names):
                raise ValueError("a file lies outside the bundle")
        except (OSError, *DAMAGED) as error:
            raise StageGuardError(f"{path} is damaged ({error}); copy the bundle again") from error
        return manifest


def amend_manifest(folder: Path, **changes: object) -> None:
    """Unlike `Manifest.write`, this keeps the keys that a later release has added."""
    write_json(folder / MANIFEST, json.loads((folder / MANIFEST).read_bytes()) | changes)

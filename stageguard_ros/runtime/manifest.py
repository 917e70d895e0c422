"""`bundle.json`: what a bundle holds and what its student expects."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.multiple_choice import Trait
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.files.atomic import write_json

BUNDLE_VERSION = 2  # Adds the scores of options. A bundle without them stays at 1.

MANIFEST = "bundle.json"
ADAPTER = "adapter.safetensors"
REFERENCE = "reference.safetensors"
RECIPE = "recipe.json"
TOKENIZER = "tokenizer.json"
EMBEDDINGS = "embeddings.npy"
OOD_DETECTOR = "familiarity.safetensors"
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
    """`checksums` lists every file. A slim bundle lacks those that come from the base model."""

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
        return (ADAPTER, REFERENCE, RECIPE, OOD_DETECTOR, *graphs)

    @property
    def is_slim(self) -> bool:
        return EMBEDDINGS not in self.checksums

    def write(self, folder: Path) -> None:
        data = {
            **vars(self),
            "inputs": asdict(self.inputs),
            "graphs": {name: asdict(graph) for name, graph in self.graphs.items()},
            "tasks": [task.to_dict() for task in self.tasks],
            "robot": self.robot.to_dict(),
            "calibration": asdict(self.calibration),
            "wording": self.wording and asdict(self.wording),
            "traits": [asdict(trait) for trait in self.traits],
        }
        # The version stays first, since a bundle's digest covers these bytes.
        write_json(folder / MANIFEST, {"version": self.version, **data})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        try:
            data = json.loads(path.read_bytes())
            if (version := data["version"]) > BUNDLE_VERSION:
                raise StageGuardError(
                    f"{path} has format version {version}, and this StageGuard reads up to "
                    f"version {BUNDLE_VERSION}; upgrade StageGuard"
                )
            parsed = {
                "inputs": InputSpec.from_dict(data["inputs"]),
                "graphs": {name: GraphFiles(**files) for name, files in data["graphs"].items()},
                "tasks": tuple(Task.from_dict(task) for task in data["tasks"]),
                "robot": Robot.from_dict(data["robot"]),
                "calibration": Calibration(
                    data["calibration"]["sharpness"],
                    Thresholds(**data["calibration"]["thresholds"]),
                ),
                "wording": data["wording"] and WordingSpec(**data["wording"]),
                "traits": tuple(Trait(**trait) for trait in data.get("traits", ())),
            }
            manifest = cls(**{**data, **parsed})
            names = {*manifest.checksums, *manifest.own_files, *manifest.base_files}
            if any(Path(name).name != name for name in names):
                raise ValueError("a file lies outside the bundle")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StageGuardError(f"{path} is damaged ({error}); copy the bundle again") from error
        return manifest

"""`bundle.json`: what a bundle holds and what its student expects."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.task import Task
from stageguard_ros.files.atomic import write_json

BUNDLE_VERSION = 1

MANIFEST = "bundle.json"
ADAPTER = "adapter.safetensors"
REFERENCE = "reference.safetensors"
RECIPE = "recipe.json"
TOKENIZER = "tokenizer.json"
EMBEDDINGS = "embeddings.npy"
MODEL_CARD = "README.md"


@dataclass(frozen=True)
class GraphFiles:
    onnx: str
    weights: str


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
    checksums: Mapping[str, str]
    training: Mapping[str, Any]

    @property
    def base_files(self) -> tuple[str, ...]:
        return (TOKENIZER, EMBEDDINGS, *(graph.weights for graph in self.graphs.values()))

    @property
    def own_files(self) -> tuple[str, ...]:
        return (ADAPTER, REFERENCE, RECIPE, *(graph.onnx for graph in self.graphs.values()))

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
        }
        write_json(folder / MANIFEST, {"version": BUNDLE_VERSION, **data})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        try:
            data = json.loads(path.read_bytes())
            if (version := data.pop("version")) > BUNDLE_VERSION:
                raise StageGuardError(
                    f"{path} has format version {version}, and this StageGuard reads up to "
                    f"version {BUNDLE_VERSION}; upgrade StageGuard"
                )
            parsed = {
                "inputs": InputSpec.from_dict(data["inputs"]),
                "graphs": {name: GraphFiles(**files) for name, files in data["graphs"].items()},
                "tasks": tuple(Task.from_dict(task) for task in data["tasks"]),
                "robot": Robot.from_dict(data["robot"]),
            }
            manifest = cls(**{**data, **parsed})
            names = {*manifest.checksums, *manifest.own_files, *manifest.base_files}
            if any(Path(name).name != name for name in names):
                raise ValueError("a file lies outside the bundle")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StageGuardError(f"{path} is damaged ({error}); copy the bundle again") from error
        return manifest

"""`bundle.json`: what a bundle holds and what its student expects."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from stageguard_ros.core.errors import StageGuardError, brief
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.multiple_choice import Trait
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.stored import DAMAGED, from_stored, to_stored
from stageguard_ros.runtime.manifest_checks import bad_fields, converted

# 2 adds the scores of options, 3 a second statistic of the scene, 4 the verifier, and 5 the
# pruned tower and a graph of their own for the instructions.
BUNDLE_VERSION = 5

MANIFEST = "bundle.json"
ADAPTER = "adapter.safetensors"
REFERENCE = "reference.safetensors"
RECIPE = "recipe.json"
TOKENIZER = "tokenizer.json"
EMBEDDINGS = "embeddings.npy"
OOD_DETECTOR = "familiarity.safetensors"
DONE_FRAMES = "done_frames.safetensors"
MODEL_CARD = "README.md"

INSTRUCTIONS, EXPLAINER = "instructions", "explainer"
DECIDING = ("vision", INSTRUCTIONS, "decision")

_MAX_BYTES, _MAX_DEPTH, _MAX_DIGITS, _MAX_TASKS = 4 << 20, 40, 40, 256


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
            data = _read_json(path)
            if len(data["tasks"]) > _MAX_TASKS:
                raise ValueError(f"it has over {_MAX_TASKS} tasks")
            manifest = from_stored(data, cls, BUNDLE_VERSION, "it")
            # The tasks and the robot have been checked, and are written back in a normal form.
            read = to_stored(manifest, manifest.version) | {k: data[k] for k in ("tasks", "robot")}
            mistyped = (f"'{key}' has the wrong type" for key in converted(data, read))
            if problem := next(mistyped, "") or next(bad_fields(manifest), ""):
                raise ValueError(problem)
        except OSError as error:
            raise StageGuardError(
                f"cannot read {path} ({error.strerror}); check its permissions"
            ) from error
        except StageGuardError as error:
            raise StageGuardError(f"{path}: {brief(str(error), 300)}") from error
        except DAMAGED as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise StageGuardError(
                f"{path} is damaged ({brief(str(cause), 300)}); copy the bundle again"
            ) from error
        return manifest


def _read_json(path: Path) -> Any:
    with path.open("rb") as stream:
        if len(content := stream.read(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MiB")
    whole, real = partial(_number, int), partial(_number, float)
    data = json.loads(content, parse_int=whole, parse_float=real, parse_constant=real)
    level = [data]
    for _ in range(_MAX_DEPTH):
        parts = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for its in parts for each in its if isinstance(each, dict | list)]
    if level:
        raise ValueError(f"it is nested over {_MAX_DEPTH} levels deep")
    return data


def _number(kind: type[float], text: str) -> float:
    if len(text) > _MAX_DIGITS or not math.isfinite(number := kind(text)):
        raise ValueError(f"it holds the number {text[:_MAX_DIGITS]}")
    return number


def amend_manifest(folder: Path, **changes: object) -> None:
    """Unlike `Manifest.write`, this keeps the keys that a later release has added."""
    write_json(folder / MANIFEST, json.loads((folder / MANIFEST).read_bytes()) | changes)

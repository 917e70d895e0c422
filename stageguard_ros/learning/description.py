"""The manifest of a student that has just been trained."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.learning.captions import (
    Captions,
)
from stageguard_ros.learning.model import MAX_TEXT_TOKENS, QUESTIONS
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.learning.sources import TrainingData
from stageguard_ros.learning.teaching.lessons import Lesson
from stageguard_ros.runtime.manifest import (
    BUNDLE_VERSION,
    EXPLAINER,
    Calibration,
    GraphFiles,
    Manifest,
    WordingSpec,
)
from stageguard_ros.sensors import preprocess


def describe_student(
    data: TrainingData,
    held_out: TrainingData,
    spec: InputSpec,
    settings: TrainSettings,
    processes: int,
    quizzed: bool,
) -> Manifest:
    def names(part: TrainingData) -> list[int | str]:
        several = len(data.tasks) > 1
        return [
            f"{s.truth.task.name}/{s.entry.id}" if several else s.entry.id for s in part.sources
        ]

    return Manifest(
        base_model=settings.base_model,
        inputs=spec,
        resize=preprocess.METHOD,
        image_size=settings.image_size,
        text_tokens=MAX_TEXT_TOKENS,
        questions=QUESTIONS,
        graphs={n: GraphFiles(f"{n}.onnx", f"{n}.weights") for n in ("vision", "decision")},
        tasks=data.tasks,
        robot=data.rig.robot,
        calibration=Calibration(),
        wording=None,
        checksums={},
        training={
            "episodes": names(data),
            "held_out": names(held_out),
            "settings": asdict(settings),
            "processes": processes,
        },
        version=BUNDLE_VERSION if quizzed else 1,
    )


def with_explainer(
    manifest: Manifest, captions: Captions, lessons: Sequence[Lesson], text_tokens: int
) -> Manifest:
    if not captions.items:
        return manifest
    teachers = sorted({f"{lesson.teacher} ({lesson.source})" for lesson in lessons})
    taught = {"teachers": teachers, "given": len(lessons), "kept": len(captions.items)}
    # It reads the same weights file as the decision graph.
    files = replace(manifest.graphs["decision"], onnx=f"{EXPLAINER}.onnx")
    return replace(
        manifest,
        graphs={**manifest.graphs, EXPLAINER: files},
        wording=WordingSpec(text_tokens, captions.length, captions.vocabulary),
        training={**manifest.training, "explanations": taught},
    )

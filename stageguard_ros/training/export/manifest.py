"""The manifest of a student that has just been trained."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.recordings.labelled import LabelledData
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import (
    BUNDLE_VERSION,
    DECIDING,
    EXPLAINER,
    Calibration,
    GraphFiles,
    Manifest,
    WordingSpec,
)
from stageguard_ros.sensors import preprocess
from stageguard_ros.training.data.explanation_targets import ExplanationTargets
from stageguard_ros.training.distillation.rationales import Rationale
from stageguard_ros.training.model.student import MAX_TEXT_TOKENS, QUESTIONS
from stageguard_ros.training.settings import TrainSettings


def describe_student(
    data: LabelledData,
    spec: InputSpec,
    settings: TrainSettings,
    processes: int,
) -> Manifest:
    parts = {"episodes": data.sources, "held_out": data.split(settings.held_out)[1].sources}
    return Manifest(
        base_model=settings.base_model,
        inputs=spec,
        resize=preprocess.METHOD,
        image_size=settings.image_size,
        text_tokens=MAX_TEXT_TOKENS,
        questions=QUESTIONS,
        graphs={name: _files(name) for name in DECIDING},
        tasks=data.tasks,
        robot=data.rig.robot,
        calibration=Calibration(),
        wording=None,
        checksums={},
        training={
            **{part: [data.name_of(each) for each in its] for part, its in parts.items()},
            "fingerprints": {
                part: [each.fingerprint for each in its] for part, its in parts.items()
            },
            "from_feedback": sum(not source.truth.labels for source in data.sources),
            "rate_hz": RECORDED.rate_hz,
            "settings": asdict(settings),
            "processes": processes,
        },
        version=BUNDLE_VERSION,
    )


def _files(graph: str) -> GraphFiles:
    """The graphs of the language model share one weights file."""
    return GraphFiles(
        f"{graph}.onnx", "vision.weights" if graph == "vision" else "decision.weights"
    )


def with_parent(manifest: Manifest, parent: Bundle | None) -> Manifest:
    """What the parent saw counts as seen, so that no later score is taken on it unnoticed."""
    if not parent:
        return manifest
    old, prints = parent.manifest.training, manifest.training["fingerprints"]
    inherited = [each for its in old.get("fingerprints", {}).values() for each in its]
    names = old.get("named_only", []) if inherited else [*old["episodes"], *old["held_out"]]
    lineage = {
        "init": parent.digest,
        "named_only": names,
        "fingerprints": {**prints, "episodes": [*dict.fromkeys(prints["episodes"] + inherited)]},
    }
    return replace(manifest, training={**manifest.training, **lineage})


def with_explainer(
    manifest: Manifest,
    explanations: ExplanationTargets,
    taught_by: Sequence[Sequence[Rationale]],
    text_tokens: int,
) -> Manifest:
    rationales = [rationale for its in taught_by for rationale in its]
    if not explanations.items:
        return manifest
    teachers = sorted({f"{rationale.teacher} ({rationale.source})" for rationale in rationales})
    taught = {"teachers": teachers, "given": len(rationales), "kept": len(explanations.items)}
    return replace(
        manifest,
        graphs={**manifest.graphs, EXPLAINER: _files(EXPLAINER)},
        wording=WordingSpec(text_tokens, explanations.length, explanations.vocabulary),
        training={**manifest.training, "explanations": taught},
    )

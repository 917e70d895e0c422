"""The README that goes into a bundle."""

from __future__ import annotations

import re

from stageguard_ros.runtime.manifest import Manifest


def _text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>|#&])", r"\\\1", str(value))


def model_card(manifest: Manifest) -> str:
    task, training = manifest.tasks[0], manifest.training
    settings = training["settings"]
    stages = "\n".join(f"| {_text(s.name)} | {_text(s.instruction)} |" for s in task.leaves)
    return f"""\
# StageGuard student: {_text(task.name)}

The first {settings["vision_layers"]} vision and {settings["language_layers"]} language layers of \
{_text(manifest.base_model)}, with a LoRA adapter and
heads for done and progress. It learned from {len(training["episodes"])} demonstrations, which \
`bundle.json` lists with the settings.

| Stage | Instruction |
|---|---|
{stages}

- Cameras: {_text(", ".join(manifest.inputs.cameras))}, at {manifest.image_size} px
- Joints: {_text(", ".join(manifest.inputs.joint_names) or "none")}

It knows this robot, scene and wording only. Before relying on it, score it on recordings that it
was not trained on, with `stageguard audit RECORDINGS --model BUNDLE --labels LABELS.csv`.
"""

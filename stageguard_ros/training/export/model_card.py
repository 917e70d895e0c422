"""The README that goes into a bundle."""

import re
from collections.abc import Mapping

from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.markdown import DECISIONS, EVENTS, table
from stageguard_ros.evaluation.metrics import Score
from stageguard_ros.runtime.manifest import Manifest


def _text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>|#&])", r"\\\1", str(value))


def model_card(manifest: Manifest, figures: str) -> str:
    training = manifest.training
    settings, thresholds = training["settings"], manifest.calibration.thresholds
    return f"""\
# StageGuard student: {_text(", ".join(task.name for task in manifest.tasks))}

The first {settings["vision_layers"]} vision and {settings["language_layers"]} language layers of \
{_text(manifest.base_model)}, whose licence applies, with a LoRA adapter and heads for done and \
progress. It learned from {len(training["episodes"])} episodes, which `bundle.json` lists \
with the settings.{_origin(manifest)}

- Cameras: {_text(", ".join(manifest.inputs.cameras))}, at {manifest.image_size} px
- Decision rate: {manifest.rate_hz:g} Hz
- Joints: {_text(", ".join(manifest.inputs.joint_names) or "none")}
- Thresholds: done from {thresholds.done:.2f}, undone up to {thresholds.undone:.2f}
- Explanations: {_explanations(manifest)}

{"".join(map(_plan, manifest.tasks))}## Held-out figures

{figures}

## Limits

It knows this robot and scene only, and may miss a near miss that no demonstration shows. \
Before relying on it, score it on recordings that it has never seen, with \
`stageguard audit RECORDINGS --model BUNDLE --labels LABELS.csv`.
"""


def _origin(manifest: Manifest) -> str:
    count, parent = manifest.training["from_feedback"], manifest.training.get("init")
    inferred = f" {count} of them are model-labelled, from feedback on their runs." * bool(count)
    return inferred + (f" It started from the bundle {parent[:12]}." if parent else "")


def _plan(task: Task) -> str:
    rows = "".join(f"| {_text(s.name)} | {_text(s.instruction)} |\n" for s in task.leaves)
    return f"| Stage of {_text(task.name)} | Instruction |\n|---|---|\n{rows}\n"


def _explanations(manifest: Manifest) -> str:
    if not manifest.wording:
        return "none were learned, so a rule words each event"
    taught = manifest.training["explanations"]
    whose = (
        "in its own words" if manifest.training["settings"]["explanations"] == "own" else "as given"
    )
    teachers = _text(", ".join(taught["teachers"]))
    return f"{taught['kept']} of {taught['given']} from {teachers}, {whose}"


def held_out_figures(manifest: Manifest, scores: Mapping[str, Score]) -> str:
    if not scores:
        return "No labelled episode was held out, so the student is neither calibrated nor checked."
    training, models = manifest.training, {name: each.to_dict() for name, each in scores.items()}
    decisions = {key: title for key, title in DECISIONS.items() if key != "abstained"}
    return f"""\
Held out from the first half of training: {_text(", ".join(map(str, training["held_out"])))}. The \
figures are from that point, and the student went on to learn from these episodes too. All \
thresholds were set on them, so the figures lean high. An advance counts within \
{training["settings"]["tolerance_s"]:g} s. Brackets hold 95% intervals.

{table(models, EVENTS)}

{table(models, decisions)}"""

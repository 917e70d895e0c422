"""Finds the field of a manifest that is out of range, or that its own graphs contradict."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from stageguard_ros.core.limits import MAX_JOINTS

if TYPE_CHECKING:
    from stageguard_ros.runtime.manifest import Manifest

Shapes = Mapping[str, tuple[int, ...]]

_FILE_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_SMALLEST, _LARGEST = 1e-30, 1e30  # Within float32, and so are their inverses.
_LONGEST_LAG = 3600.0


def bad_fields(manifest: Manifest) -> Iterator[str]:
    """Each as "field: what it must be"."""
    spec, calibration, training = manifest.inputs, manifest.calibration, manifest.training
    names, thresholds = (task.name for task in manifest.tasks), calibration.thresholds
    files = {*manifest.checksums, *manifest.own_files, *manifest.base_files}
    cameras, prints = set(spec.cameras), training.get("fingerprints", {})
    lists = [training.get("episodes"), training.get("held_out"), training.get("named_only", [])]
    rate_hz = training.get("rate_hz", 5.0)
    rules = {
        "it names a file outside the bundle": all(map(_FILE_NAME.fullmatch, files)),
        "'tasks' is empty": manifest.tasks,
        "'default_task' is none of its tasks": manifest.default_task in ("", *names),
        "'cameras' must name each camera once": 0 < len(cameras) == len(spec.cameras),
        "'colour_cameras' must be among the cameras": cameras >= set(spec.colour_cameras),
        "'darkest' needs a level for each camera": len(spec.darkest) in (0, len(cameras)),
        "'plainest' needs an edge for each camera": len(spec.plainest) in (0, len(cameras)),
        f"'joints' must name each joint once, and {MAX_JOINTS} at most": (
            len(set(spec.joint_names)) == len(spec.joints) <= MAX_JOINTS
        ),
        "each of 'joints' needs a scale above 0, and low up to high": all(
            _SMALLEST < j.scale < _LARGEST and -_LARGEST < j.low <= j.high < _LARGEST
            for j in spec.joints
        ),
        "'typical_speed' must be above 0": _SMALLEST < spec.typical_speed < _LARGEST,
        f"'frame_lags' and 'joint_lags' must be from 0 to {_LONGEST_LAG:g}": all(
            0 <= lag <= _LONGEST_LAG for lag in (*spec.frame_lags, *spec.joint_lags)
        ),
        "'sharpness' must be above 0, and up to 100": 0 < calibration.sharpness <= 100,
        "'thresholds' must be from 0 to 1, with undone below done": (
            0 <= thresholds.undone < thresholds.done <= 1 and 0 <= (thresholds.sure or 0) <= 1
        ),
        "each of 'traits' needs choices, and lags that fit the window": all(
            trait.choices and 0 < len(trait.lags_s) <= spec.frame_slots for trait in manifest.traits
        ),
        "'rate_hz' must be from 0.5 to 60": type(rate_hz) in (int, float) and 0.5 <= rate_hz <= 60,
        "'training' must list its episodes, and hold its settings": (
            isinstance(training.get("settings"), dict)
            and isinstance(prints, dict)
            and all(isinstance(each, list) for each in (*lists, *prints.values()))
        ),
    }
    return (rule for rule, holds in rules.items() if not holds)


def converted(given: Any, read: Any, key: str = "") -> Iterator[str]:
    """The keys whose values had to change to fit their type, such as "false" or 1.5 pixels."""
    if isinstance(given, dict) and isinstance(read, dict):
        for name in (name for name in read if name in given):
            yield from converted(given[name], read[name], name)
    elif isinstance(given, list) and isinstance(read, list | tuple):
        for pair in zip(given, read, strict=True):
            yield from converted(*pair, key)
    elif given != read:
        yield key


def contradictions(manifest: Manifest, shapes: Shapes) -> Iterator[str]:
    """`shapes` are those of the graphs' inputs and outputs, keyed as in the reference file."""

    def size(name: str, axis: int = 0) -> int:
        return shapes[name][axis] if name in shapes else 0

    spec, wording = manifest.inputs, manifest.wording
    built = sorted({name.partition("/")[0] for name in shapes})
    said_and_built = {
        "'graphs'": (sorted(manifest.graphs), built),
        **{
            f"the file of the graph '{name}'": (manifest.graphs[name].onnx, f"{name}.onnx")
            for name in built
            if name in manifest.graphs
        },
        "'image_size'": (manifest.image_size, size("vision/in/images", 1)),
        "the number of 'cameras'": (len(spec.cameras), size("vision/in/images")),
        "the number of 'verified'": (len(manifest.verified), size("vision/out/verified")),
        "the frames of 'frame_lags'": (spec.frame_slots, size("decision/in/frames")),
        "the features of 'joints' and 'joint_lags'": (
            spec.joint_features,
            size("decision/in/joints"),
        ),
        "'text_tokens'": (manifest.text_tokens, size("decision/in/text_owner")),
        "'questions'": (manifest.questions, size("decision/out/answers")),
        "the tokens, length and vocabulary of 'wording'": (
            (wording.text_tokens, wording.length, len(wording.vocabulary)) if wording else None,
            (size("explainer/in/text"), *shapes["explainer/out/logits"])
            if "explainer" in built
            else None,
        ),
    }
    for what, (said, real) in said_and_built.items():
        if said != real:
            yield f"gives {str(said)[:60]} for {what}, but the graphs were built for {real}"

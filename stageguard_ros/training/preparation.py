"""From recordings to a student that is ready to train, and labelled features to train it on."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save
from scipy.special import expit

from stageguard_ros.core.errors import located
from stageguard_ros.core.events import Transition
from stageguard_ros.core.samples import Floats
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.files.atomic import write_bytes
from stageguard_ros.files.cache import result_key
from stageguard_ros.recordings.labelled import LabelledData, Source, check_completed
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import ADAPTER, OOD_DETECTOR
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.training.data.demonstrations import (
    Demonstration,
    measure_inputs,
    widened,
    with_stage_travel,
)
from stageguard_ros.training.data.footage import sample_images
from stageguard_ros.training.data.frames import Frames, instructions_of
from stageguard_ros.training.data.grips import with_grips
from stageguard_ros.training.data.projection import fit_projection, project
from stageguard_ros.training.data.targets import frame_targets
from stageguard_ros.training.feedback import Beliefs, infer_labels, with_times
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.inference import Inference
from stageguard_ros.training.model.backbone import Backbone
from stageguard_ros.training.model.pruning import Pruning, choose_pruning, stored_pruning
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.model.weights import DETECTORS, load_weights, read_weights
from stageguard_ros.training.settings import SHAPE, TrainSettings
from stageguard_ros.training.verifier_training import fit_verifier, verify

_SPOILED = 2.0  # Times the limit of what is familiar. A fault in plain view stays well below.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preparation:
    """`init` is the bundle to go on from, if any."""

    data: LabelledData
    init: Bundle | None
    settings: TrainSettings
    hardware: Hardware

    def pruning(self, backbone: Backbone, work: Path) -> Pruning:
        """Chosen once, since every process and a resumed training must have the same features."""
        if self.init:
            return stored_pruning(backbone, load_file(self.init.folder / ADAPTER))
        data, settings = self.data, self.settings
        shape = [getattr(settings, name) for name in SHAPE]
        path = work / f"{result_key(shape, data.rig, [s.stamps for s in data.sources])}.pruning"
        with self.hardware.accelerator.main_process_first():
            # With no usable frame, encoding says what is wrong.
            if not path.exists() and len(images := sample_images(data, settings.image_size)):
                chosen = choose_pruning(backbone, torch.tensor(images), settings)
                write_bytes(path, save(chosen))
        return load_file(path) if path.exists() else {}

    def student(
        self, backbone: Backbone, writer: PromptWriter, encoded: Sequence[Demonstration], work: Path
    ) -> tuple[Inference, list[Demonstration]]:
        """The demonstrations come back with their patches projected, and all with labels."""
        rig, init = self.data.rig, self.init
        spec = measure_inputs(encoded, rig.cameras, rig.joints, rig.robot)
        spec = with_stage_travel(widened(init.manifest.inputs, spec) if init else spec, encoded)
        spec = with_grips(spec, encoded)
        weights = read_weights(init, backbone.language_key) if init else {}
        projection = fit_projection(encoded, self.settings.components, weights.get(DETECTORS))
        process = self.hardware.accelerator.process_index
        demonstrations = [
            project(each, projection, work / f"{number}-{process}.projected")
            for number, each in enumerate(encoded)
        ]
        model = StudentModel(backbone, projection, spec, instructions_of(encoded), self.settings)
        if weights:
            load_weights(model, weights)
            model.start_verifier()
        student = Inference(model.to(self.hardware.device), spec, writer)
        if all(each.truth.labels for each in demonstrations):
            return student, demonstrations
        return student, self._labelled(student, demonstrations)

    def _labelled(self, student: Inference, runs: Sequence[Demonstration]) -> list[Demonstration]:
        def learn(labelled: Sequence[Demonstration]) -> Beliefs:
            targets = [frame_targets(each, each.poses(student.spec)) for each in labelled]
            model, settings = student.model, self.settings
            verifier = deepcopy(model.verifier)
            frames = Frames(labelled, targets, model.instructions)
            fit_verifier(verifier, frames, settings.steps, settings, self.hardware)

            def beliefs(run: Demonstration) -> Floats:
                own = [model.instructions.index(s.instruction) for s in run.truth.task.leaves]
                return np.asarray(expit(verify(verifier, run)[0][:, own]))

            return beliefs

        def own_beliefs(run: Demonstration) -> Floats:
            said = (
                prediction.verdicts.values()
                for _, prediction in student.trace(run, verified=False).steps
            )
            return np.array([[verdict.done for verdict in its] for its in said], np.float32)

        _log.info(
            "Inferring labels from the feedback on %d runs", sum(not r.truth.labels for r in runs)
        )
        sources = [self._timed(source) for source in self.data.sources]
        runs = self._with_spoiled_views_marked(runs)
        first = own_beliefs if self.init else learn([run for run in runs if run.truth.labels])
        labelled = infer_labels(sources, runs, first, learn, student.spec)
        pairs = zip(sources, labelled, strict=True)
        check_completed(
            replace(self.data, sources=tuple(replace(s, truth=d.truth) for s, d in pairs))
        )
        return labelled

    def _timed(self, source: Source) -> Source:
        def events() -> Sequence[Transition]:
            """As the audit that was marked gave them."""
            if not self.init:
                return ()
            stream = self.data.rig.watch(source.entry.episode, RECORDED)
            with closing(BundleStudent(self.init)) as parent:
                trace = Trace.record(parent, source.truth.task, stream, RECORDED)
                return trace.replay(parent.thresholds).events

        with located(f"episode {source.entry.id}"):
            return replace(source, marks=with_times(source.marks, cache(events)))

    def _with_spoiled_views_marked(self, runs: Sequence[Demonstration]) -> list[Demonstration]:
        """Nobody has looked through these runs, and a hand over the lens must not become usual."""
        if not self.init:
            return list(runs)
        detector, marked = OodDetector.read(self.init.folder / OOD_DETECTOR), []
        for run in runs:
            spoiled = detector.distances(run.scenes[:, 0]).max(axis=1, keepdims=True) > _SPOILED
            unsure = spoiled.repeat(len(run.truth.task.leaves), axis=1)
            marked.append(run if run.truth.labels else replace(run, unsure=unsure))
        return marked

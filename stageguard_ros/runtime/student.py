"""A trained student, run by a back end."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.student import Encoded
from stageguard_ros.core.perception.verification import Sight, sights_of
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Frame, Pixels
from stageguard_ros.core.wording.resolver import Resolver
from stageguard_ros.runtime.backends.base import Backend, BackendSettings, Tensors
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import INSTRUCTIONS, MANIFEST, OOD_DETECTOR
from stageguard_ros.runtime.ood import OodDetector
from stageguard_ros.sensors import preprocess


def window_inputs(view: WindowView[Floats], stack: bool = True) -> dict[str, Any]:
    """Without `stack`, a back end can find the frames that it still holds."""
    frames = np.stack(view.frames) if stack else view.frames
    return {"frames": frames, **({"joints": view.joints} if len(view.joints) else {})}


class BundleStudent:
    """Making one loads the graphs and checks them against the bundle's reference outputs."""

    def __init__(
        self,
        bundle: Bundle,
        settings: BackendSettings | None = None,
        backend: Backend | None = None,
    ) -> None:
        self._manifest = manifest = bundle.manifest
        if manifest.resize != preprocess.METHOD:
            raise StageGuardError(
                f"{MANIFEST} says to resize by '{manifest.resize[:60]}'; upgrade StageGuard"
            )
        self.spec = manifest.inputs
        self.backend = backend or open_backend(bundle, settings or BackendSettings())
        self.thresholds = manifest.calibration.thresholds
        self.traits = manifest.traits
        self.rate_hz = manifest.rate_hz
        self._ood = OodDetector.read(bundle.folder / OOD_DETECTOR)
        self._resolver = Resolver(manifest.tasks)
        self._writer = bundle.prompt_writer()
        self._prompts = lru_cache(maxsize=32)(self._read_prompts)

    def read(self, task: Task) -> Task:
        return self._resolver.read(task)

    def check(self, task: Task) -> list[str]:
        # A `means` that holds is the user's own word, and the way to silence this warning.
        leaves = self.read(task).leaves
        remarks = (stage.remark for stage in leaves if stage.unreadable or not stage.means)
        return [*self.backend.warnings, *filter(None, remarks)]

    def prepare(self, frame: Frame) -> Pixels:
        return preprocess.prepare(frame, self._manifest.image_size)

    def encode(self, images: Pixels) -> Encoded:
        outputs = self.backend.run("vision", {"images": images})
        self._ood.check(outputs["scene"], self.spec.cameras)
        if not (learned := self._manifest.verified):
            return Encoded(outputs["tokens"])
        verified = outputs["verified"], outputs["objections"]
        return Encoded(outputs["tokens"], sights_of(learned, *verified, len(images)))

    def judge(self, view: WindowView[Floats], instructions: Sequence[str]) -> list[Verdict]:
        rows: list[list[float]] = []
        for count, text in self._prompts(tuple(instructions)):
            inputs = {**window_inputs(view, stack=False), **text}
            rows += self.backend.run("decision", inputs)["answers"][:count].tolist()
        pairs = zip(instructions, rows, strict=True)
        return [self._verdict(view.sights.get(text), *answers) for text, answers in pairs]

    def _read_prompts(self, instructions: Sequence[str]) -> list[tuple[int, Tensors]]:
        """For each pass of the decision graph: how many it answers, and its inputs for them."""
        prompts = self._writer.pack(instructions, self._manifest.questions)
        if INSTRUCTIONS not in self._manifest.graphs:  # Before version 5, it reads the text itself.
            return [(each.count, each.inputs) for each in prompts]
        return [
            (
                each.count,
                {**self.backend.run(INSTRUCTIONS, each.inputs), "text_owner": each.text_owner},
            )
            for each in prompts
        ]

    def _verdict(
        self, sight: Sight | None, done: float, progress: float, option: float | None = None
    ) -> Verdict:
        raw = sight.verify(done, self.spec.has_fixed_camera) if sight else done
        done = self._manifest.calibration.apply(raw)
        return Verdict(done, progress, option, sight.region(self.spec.cameras) if sight else None)

    def close(self) -> None:
        self.backend.close()

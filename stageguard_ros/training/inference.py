"""What a student in training says of a demonstration, from the features at hand."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow, WindowView
from stageguard_ros.core.perception.verification import sights_of
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.verifier_training import verify

_WINDOWS_A_PASS = 32


@dataclass(frozen=True)
class Inference:
    model: StudentModel
    spec: InputSpec
    writer: PromptWriter

    @torch.no_grad()
    def views(self, demonstration: Demonstration) -> list[WindowView[Floats]]:
        """The window at each moment."""
        plain = demonstration.patches[:, 0]
        parts = np.array_split(plain, 1 + len(plain) // _WINDOWS_A_PASS)
        tokens = torch.cat([self.model.eval().pooler(self._put(part)) for part in parts])
        window: LpuWindow[Floats] = LpuWindow(self.spec)
        columns = demonstration.poses(self.spec), demonstration.joints, tokens.cpu().numpy()
        return [window.push(*row) for row in zip(demonstration.times_s, *columns, strict=True)]

    @torch.no_grad()
    def trace(self, demonstration: Demonstration, verified: bool = True) -> Trace:
        """Uncalibrated, and without the checks by which a monitor abstains.

        Before its first round of training, the verifier knows nothing.
        """
        task, views = demonstration.truth.task, self.views(demonstration)
        prompt = self.writer.write([stage.instruction for stage in task.leaves])
        text = [*map(self._put, (prompt.text, prompt.text_owner, prompt.text_position))]
        predictions = []
        for start in range(0, len(views), _WINDOWS_A_PASS):
            some = views[start : start + _WINDOWS_A_PASS]
            frames, joints = (
                self._put(np.array(its))
                for its in zip(*((v.frames, v.joints) for v in some), strict=True)
            )
            asks = self._put(np.tile(np.arange(prompt.count), (len(some), 1)))
            answers = self.model.decider(frames, joints, *text, asks)[0][..., :2].sigmoid().tolist()
            predictions += [
                Prediction({stage: Verdict(*pair) for stage, pair in enumerate(row)}, view.moving)
                for view, row in zip(some, answers, strict=True)
            ]
        if verified:
            moments = zip(*verify(self.model.verifier, demonstration), strict=True)
            predictions = [
                self._verified(prediction, task, *outputs)
                for prediction, outputs in zip(predictions, moments, strict=True)
            ]
        observations = demonstration.observations(self.spec.joint_names)
        return Trace(task, RECORDED, list(zip(observations, predictions, strict=True)))

    def _verified(self, said: Prediction, task: Task, *outputs: Floats) -> Prediction:
        logits, objections = outputs
        sights = sights_of(self.model.instructions, logits, objections, len(self.spec.cameras))
        own, fixed = (
            [sights[stage.instruction] for stage in task.leaves],
            self.spec.has_fixed_camera,
        )
        verdicts = {
            stage: replace(each, done=own[stage].verify(each.done, fixed))
            for stage, each in said.verdicts.items()
        }
        seen = {stage: each.done for stage, each in enumerate(own)}
        return replace(said, verdicts=verdicts, seen=seen, wrists_alone=not fixed)

    def _put(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array).to(self.model.projection.mean)

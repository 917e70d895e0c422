"""Teaches the pooler what to look for, from single frames, before the language model joins in.

Such a step sees several times as many frames for the time, and no joints to lean on.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from stageguard_ros.core.samples import Floats
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.frames import Frames
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.losses import verdict_loss
from stageguard_ros.training.model.readout import SUMMARY_WIDTH
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.settings import TrainSettings

_FRAMES_A_WINDOW = 3  # A batch here has this many frames for each window of a later one.
_PEAK_RATE = 3e-3
_FRAMES_A_PASS = 256


class FrameClassifier:
    """The student's pooler and frame summary, under a head that is no part of it.

    Every process does the same.
    """

    def __init__(
        self, model: StudentModel, frames: Frames, hardware: Hardware, borrow: bool
    ) -> None:
        """To `borrow` the parts is to train copies of them."""
        head = nn.Linear(SUMMARY_WIDTH, 2 * len(frames.instructions))
        layers = nn.Sequential(
            model.pooler, model.decider.readout.summary, head, nn.Unflatten(1, (-1, 2))
        )
        self._layers = (deepcopy(layers) if borrow else layers).to(hardware.device)
        self._frames = frames
        self._hardware = hardware

    def fit(self, steps: int, settings: TrainSettings) -> None:
        rng, size = np.random.default_rng(settings.seed), _FRAMES_A_WINDOW * settings.batch_size
        # The language model reads the pooler's last layer too, so that stays as it is.
        parameters = [
            p for name, p in self._layers.train().named_parameters() if ".project." not in name
        ]
        optimiser = torch.optim.AdamW(parameters, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps + 4)
        for _ in range(steps):
            patches, *targets = self._frames.batch(size, rng)
            optimiser.zero_grad()
            verdict_loss(self._logits(patches), *map(self._hardware.put, targets)).backward()
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    def done(self, demonstration: Demonstration) -> Floats:
        """The probability for each moment and stage."""
        self._layers.eval()
        plain = demonstration.patches[:, 0]
        parts = np.array_split(plain, 1 + len(plain) // _FRAMES_A_PASS)
        logits = torch.cat([self._logits(np.array(part)) for part in parts])[..., 0]
        own = [
            self._frames.instructions.index(s.instruction) for s in demonstration.truth.task.leaves
        ]
        return logits[:, own].float().sigmoid().cpu().numpy()

    def _logits(self, patches: np.ndarray) -> torch.Tensor:
        hardware = self._hardware
        with hardware.autocast():
            logits = self._layers(hardware.put(patches).to(hardware.dtype))
        return torch.as_tensor(logits)


def pretrain(
    model: StudentModel,
    frames: Frames,
    steps: int,
    settings: TrainSettings,
    hardware: Hardware,
    borrow: bool = False,
) -> FrameClassifier:
    torch.manual_seed(settings.seed)
    (classifier := FrameClassifier(model, frames, hardware, borrow)).fit(steps, settings)
    return classifier

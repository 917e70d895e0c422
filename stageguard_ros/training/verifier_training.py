"""Trains the verifier, on single frames.

Such a step sees several times as many frames for the time, and no joints to lean on.
"""

import numpy as np
import torch
from torch.nn.functional import dropout

from stageguard_ros.core.samples import Floats
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.frames import Frames
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.losses import verifier_loss
from stageguard_ros.training.model.verifier import Verifier
from stageguard_ros.training.settings import TrainSettings

_FRAMES_A_WINDOW = 3  # A batch here has this many frames for each window of a later one.
_PEAK_RATE = 3e-3
_FRAMES_A_PASS = 256


def fit_verifier(
    verifier: Verifier, frames: Frames, steps: int, settings: TrainSettings, hardware: Hardware
) -> None:
    """Every process does the same."""
    torch.manual_seed(settings.seed)
    rng, size = (
        np.random.default_rng([settings.seed, steps]),
        _FRAMES_A_WINDOW * settings.batch_size,
    )
    # The language model reads the pooler's last layer too, so that stays as it is.
    verifier.train().requires_grad_().pooler.project.requires_grad_(False)
    trained = [each for each in verifier.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps + 4)
    for _ in range(steps):
        patches, *targets = map(hardware.put, frames.batch(size, rng))
        patches = patches.to(hardware.dtype)
        # A view loses the same components in all of its patches.
        kept = dropout(torch.ones_like(patches[:, :, :1]), settings.feature_dropout)
        with hardware.autocast():
            outputs = verifier(patches * kept)
        optimiser.zero_grad()
        verifier_loss(*outputs, *targets).backward()
        optimiser.step()
        schedule.step()
    verifier.eval().requires_grad_(False).zero_grad()


@torch.no_grad()
def verify(verifier: Verifier, demonstration: Demonstration) -> tuple[Floats, Floats]:
    """At each moment, each instruction's logit of done and its objections."""
    plain = demonstration.patches[:, 0]
    parts = np.array_split(plain, 1 + len(plain) // _FRAMES_A_PASS)
    outputs = [verifier.eval()(torch.tensor(part).to(verifier.objection)) for part in parts]
    logits, objections = (torch.cat(each).cpu().numpy() for each in zip(*outputs, strict=True))
    return logits[..., 0], objections

"""Teaches the pooler what to look for, from single frames, before the language model joins in.

Such a step sees several times as many frames for the time, and no joints to lean on.
"""

import numpy as np
import torch
from torch import nn
from tqdm import trange

from stageguard_ros.training.data.examples import Examples
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.losses import verdict_loss
from stageguard_ros.training.model.student import FramePooler
from stageguard_ros.training.settings import TrainSettings

_FRAMES_A_WINDOW = 3  # A batch here has this many frames for each window of a later one.
_STEPS_A_STEP = 2
_WIDTH = 384
_PEAK_RATE = 2e-3


def pretrain_pooler(
    pooler: FramePooler, examples: Examples, settings: TrainSettings, hardware: Hardware
) -> None:
    """Every process does the same. The head that reads the pooler here is thrown away."""
    torch.manual_seed(settings.seed)
    rng, size = np.random.default_rng(settings.seed), _FRAMES_A_WINDOW * settings.batch_size
    head = nn.Sequential(
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.LazyLinear(_WIDTH),
        nn.GELU(),
        nn.Linear(_WIDTH, 2 * len(examples.instructions)),
        nn.Unflatten(1, (-1, 2)),
    ).to(hardware.device)
    optimiser = torch.optim.AdamW([*pooler.parameters(), *head.parameters()], weight_decay=0.05)
    steps = _STEPS_A_STEP * settings.steps
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps + 1)
    for _ in trange(steps, desc="Pretraining", mininterval=1, disable=not hardware.is_first):
        arrays = examples.frames(size, rng)
        patches, *targets = (torch.from_numpy(each).to(hardware.device) for each in arrays)
        with hardware.autocast():
            logits = head(pooler.pool(patches.to(hardware.dtype)))
        optimiser.zero_grad()
        verdict_loss(logits, *targets).backward()
        optimiser.step()
        schedule.step()

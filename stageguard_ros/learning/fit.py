"""The training loop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss
from tqdm import trange

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.learning.backbone import Backbone
from stageguard_ros.learning.demonstrations import Demonstration
from stageguard_ros.learning.examples import Batch, Examples
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.model import Decider, FramePooler, StudentModel
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.runtime.prompts import Prompt

_WARM_UP = 0.05
_SMOOTHING = 0.02  # A student that is never quite sure keeps its thresholds meaningful.


def fit(
    backbone: Backbone,
    demonstrations: Sequence[Demonstration],
    spec: InputSpec,
    prompt: Prompt,
    settings: TrainSettings,
    hardware: Hardware,
) -> StudentModel:
    """Train on `demonstrations`. `prompt` holds each stage's instruction, in the task's order."""
    torch.manual_seed(settings.seed)
    examples = Examples(demonstrations, spec, np.random.default_rng(settings.seed))
    model = StudentModel(
        FramePooler(*_feature_statistics(demonstrations), backbone.language_width),
        Decider(backbone.language, spec, backbone.language_width, settings.lora_rank),
    ).to(hardware.device)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, settings.learning_rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda s: _rate(s / settings.steps))
    text = [
        torch.from_numpy(array).to(hardware.device)
        for array in (prompt.text, prompt.text_owner, prompt.text_position)
    ]

    model.train()
    steps = trange(settings.steps, desc="Training", unit="step", mininterval=1)
    average = math.log(2)
    for _ in steps:
        with hardware.autocast():
            loss = _loss(model, examples.batch(settings.batch_size), text, hardware.device)
        if not torch.isfinite(loss):
            raise StageGuardError("training diverged; lower the learning rate")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        schedule.step()
        average += 0.02 * (loss.item() - average)
        steps.set_postfix(loss=f"{average:.3f}", refresh=False)
    return model.cpu().eval()


def _rate(share: float) -> float:
    return min(1.0, 0.05 + share / _WARM_UP) * 0.5 * (1 + math.cos(math.pi * share))


def _feature_statistics(demonstrations: Sequence[Demonstration]) -> tuple[Tensor, Tensor]:
    some = np.concatenate([d.patches[:: max(1, len(d.patches) // 8), 0] for d in demonstrations])
    features = torch.from_numpy(some).float().flatten(0, -2)
    return features.mean(dim=0), features.std(dim=0) + 1e-3


def _loss(model: StudentModel, batch: Batch, text: list[Tensor], device: torch.device) -> Tensor:
    patches, joints, asks, done, done_weight, progress, progress_weight = (
        torch.from_numpy(getattr(batch, item.name)).to(device) for item in fields(batch)
    )
    logits = model.decider(model.pooler(patches.float()), joints, *text, asks).float()
    target = done * (1 - 2 * _SMOOTHING) + _SMOOTHING
    done_loss = binary_cross_entropy_with_logits(logits[..., 0], target, weight=done_weight)
    progress_loss = l1_loss(logits[..., 1].sigmoid(), progress, reduction="none")
    return done_loss + (progress_loss * progress_weight).mean()

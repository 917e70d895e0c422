"""The training loop."""

from __future__ import annotations

import logging
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, l1_loss
from tqdm import trange

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.learning.checkpoint import Checkpoint
from stageguard_ros.learning.examples import NO_WORD, Batch, Examples
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.model import StudentModel
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.runtime.prompts import PromptWriter

_WARM_UP = 0.05
_SMOOTHING = 0.02  # A student that is never quite sure keeps its thresholds meaningful.
_CAPTION_WEIGHT = 0.3
_CHECKPOINT_STEPS = 25

_log = logging.getLogger(__name__)


def fit(
    model: StudentModel,
    examples: Examples,
    writer: PromptWriter,
    settings: TrainSettings,
    hardware: Hardware,
    path: Path,
) -> None:
    """Train `model`, from the checkpoint at `path` if there is one. It ends up on the CPU."""
    accelerator = hardware.accelerator
    trained = [each for each in model.to(hardware.device).parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, settings.learning_rate, weight_decay=0.05)
    checkpoint = Checkpoint(path, trained, optimiser)
    if first := checkpoint.restore():
        _log.info("Resuming at step %d of %d", first, settings.steps)
    wrapped, stepper = accelerator.prepare(model.train(), optimiser)
    accelerator.wait_for_everyone()

    steps = trange(
        first,
        settings.steps,
        initial=first,
        total=settings.steps,
        desc="Training",
        unit="step",
        mininterval=1,
        disable=not hardware.is_first,
    )
    average = 0.0
    for step in steps:
        # Each step has its own seed, so that a resumed training is the uninterrupted one.
        rng = np.random.default_rng([settings.seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**31)))
        with hardware.autocast():
            loss = _loss(wrapped, examples.batch(settings.batch_size, rng), writer, hardware.device)
        if not torch.isfinite(loss):
            raise StageGuardError("training diverged; lower the learning rate")
        optimiser.param_groups[0]["lr"] = settings.learning_rate * _rate(step / settings.steps)
        stepper.zero_grad()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(trained, 1.0)
        stepper.step()
        average += max(0.02, 1 / (step - first + 1)) * (loss.item() - average)
        steps.set_postfix(loss=f"{average:.3f}", refresh=False)
        if hardware.is_first and (step + 1) % _CHECKPOINT_STEPS == 0:
            checkpoint.save(step + 1)
    accelerator.wait_for_everyone()
    accelerator.free_memory()
    accelerator.end_training()
    model.cpu().eval()


def _rate(share: float) -> float:
    return min(1.0, 0.05 + share / _WARM_UP) * 0.5 * (1 + math.cos(math.pi * share))


def _loss(
    model: torch.nn.Module, batch: Batch, writer: PromptWriter, device: torch.device
) -> Tensor:
    def put(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    prompt = writer.write(batch.instructions)
    text = map(put, (prompt.text, prompt.text_owner, prompt.text_position))
    words = put(writer.embed(batch.tokens[:, :-1])) if len(batch.words) else None
    logits, word_logits = model(
        put(batch.patches).float(), put(batch.joints), *text, put(batch.asks), words
    )
    done, progress = logits.float().unbind(dim=-1)
    target = put(batch.done) * (1 - 2 * _SMOOTHING) + _SMOOTHING
    loss = binary_cross_entropy_with_logits(done, target, weight=put(batch.done_weight))
    errors = l1_loss(progress.sigmoid(), put(batch.progress), reduction="none")
    loss = loss + (errors * put(batch.progress_weight)).mean()
    if words is None:
        return loss
    wording = cross_entropy(word_logits.float().mT, put(batch.words), ignore_index=NO_WORD)
    return loss + _CAPTION_WEIGHT * wording

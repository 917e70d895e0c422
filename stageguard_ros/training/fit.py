"""The training loop."""

import logging
import math
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.checkpoint import Checkpoint
from stageguard_ros.training.data.examples import Examples
from stageguard_ros.training.data.qa_examples import QaExamples
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.losses import Losses
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.pretrain import pretrain_pooler
from stageguard_ros.training.settings import TrainSettings

_WARM_UP = 0.05
_CHECKPOINT_STEPS = 25

_log = logging.getLogger(__name__)


def fit(
    model: StudentModel,
    examples: Examples,
    qa_examples: QaExamples | None,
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
    else:
        pretrain_pooler(model.pooler, examples, settings, hardware)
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
    losses, average = Losses(wrapped, writer, hardware), 0.0
    for step in steps:
        # Each step has its own seed, so that a resumed training is the uninterrupted one.
        rng = np.random.default_rng([settings.seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**31)))
        with hardware.autocast():
            loss = losses.of_decisions(examples.batch(settings.batch_size, rng))
            if qa_examples:
                loss = loss + losses.of_questions(qa_examples.batch(settings.batch_size, rng))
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

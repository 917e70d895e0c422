"""The training loop."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.progress import progress
from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.checkpoint import Checkpoint
from stageguard_ros.training.data.examples import Examples
from stageguard_ros.training.data.qa_examples import QaExamples
from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.losses import Losses
from stageguard_ros.training.model.student import StudentModel
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.training.verifier_training import fit_verifier

_WARM_UP = 0.05
_CHECKPOINT_STEPS = 25
_VERIFIER_STEPS_A_STEP = 4

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitter:
    """What stays the same from one round of training to the next."""

    model: StudentModel
    qa_examples: QaExamples | None
    writer: PromptWriter
    settings: TrainSettings
    hardware: Hardware

    def fit(
        self, examples: Examples, total: int, path: Path, title: str, is_first_round: bool
    ) -> None:
        """Take `total` steps, from the checkpoint at `path` if there is one."""
        with self.model.decider.for_training(self.hardware.dtype):
            self._fit(examples, total, path, title, is_first_round)
        self.model.eval()

    def _fit(
        self, examples: Examples, total: int, path: Path, title: str, is_first_round: bool
    ) -> None:
        model, settings, hardware = self.model, self.settings, self.hardware
        accelerator = hardware.accelerator
        trained = [each for each in model.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(
            trained, settings.learning_rate, weight_decay=0.05, fused=True
        )
        checkpoint = Checkpoint(path, trained, optimiser, model.verifier)
        if first := checkpoint.restore():
            _log.info("Resuming at step %d of %d", first, total)
        else:
            steps = _VERIFIER_STEPS_A_STEP * total
            fit_verifier(model.verifier, examples.frames, steps, settings, hardware)
            if is_first_round:
                model.learn_from_verifier()
        wrapped, stepper = accelerator.prepare(model.train(), optimiser)
        accelerator.wait_for_everyone()

        quiet = not hardware.is_first
        bar = progress(
            range(first, total),
            desc=title,
            total=total,
            unit="step",
            initial=first,
            mininterval=1,
            disable=quiet,
        )
        losses, average = Losses(wrapped, self.writer, hardware), 0.0
        for step in bar:
            # Each step has its own seed, so that a resumed training is the uninterrupted one.
            rng = np.random.default_rng([settings.seed, total, step, accelerator.process_index])
            torch.manual_seed(int(rng.integers(2**31)))
            with hardware.autocast():
                loss = losses.of_decisions(examples.batch(settings.batch_size, rng))
                if qa_examples := self.qa_examples:
                    loss = loss + losses.of_questions(qa_examples.batch(settings.batch_size, rng))
            if not torch.isfinite(loss):
                raise StageGuardError("training diverged; lower the learning rate")
            optimiser.param_groups[0]["lr"] = settings.learning_rate * _rate(step / total)
            stepper.zero_grad()
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(trained, 1.0)
            stepper.step()
            average += max(0.02, 1 / (step - first + 1)) * (loss.item() - average)
            bar.set_postfix(loss=f"{average:.3f}", refresh=False)
            if hardware.is_first and (step + 1 == total or (step + 1) % _CHECKPOINT_STEPS == 0):
                checkpoint.save(step + 1)
        accelerator.wait_for_everyone()
        accelerator.free_memory()


def _rate(share: float) -> float:
    return min(1.0, 0.05 + share / _WARM_UP) * 0.5 * (1 + math.cos(math.pi * share))

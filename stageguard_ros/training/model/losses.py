"""What training minimises."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from stageguard_ros.runtime.prompts import PromptWriter
from stageguard_ros.training.data.examples import NO_WORD, Batch
from stageguard_ros.training.data.qa_examples import QaBatch
from stageguard_ros.training.hardware import Hardware

_SMOOTHING = 0.02  # A student that is never quite sure keeps its thresholds meaningful.
_EXPLANATION_WEIGHT = 0.3
_QA_WEIGHT = 0.3
_OBJECTION_WEIGHT = 0.3
_LEVEL_WEIGHT = 0.01  # Holds options' logits near zero, where their sigmoids can be told apart.


class Losses:
    def __init__(self, model: torch.nn.Module, writer: PromptWriter, hardware: Hardware) -> None:
        self._model = model
        self._writer = writer
        self._hardware = hardware
        self._put = hardware.put

    def of_decisions(self, batch: Batch) -> Tensor:
        put = self._put
        words = put(self._writer.embed(batch.tokens[:, :-1])) if len(batch.words) else None
        logits, word_logits = self._run(batch, batch.instructions, words)
        targets = batch.done, batch.done_weight, batch.progress, batch.progress_weight
        loss = verdict_loss(logits, *map(put, targets))
        if words is None:
            return loss
        wording = cross_entropy(word_logits.float().mT, put(batch.words), ignore_index=NO_WORD)
        return loss + _EXPLANATION_WEIGHT * wording

    def of_questions(self, batch: QaBatch) -> Tensor:
        logits = self._run(batch, batch.statements, None)[0][..., 2].float()
        offered = logits.masked_fill(~self._put(batch.offered), -torch.inf)
        level = offered.logsumexp(dim=-1).square().mean()
        loss = cross_entropy(offered, self._put(batch.right)) + _LEVEL_WEIGHT * level
        return _QA_WEIGHT * loss

    def _run(
        self, batch: Batch | QaBatch, texts: list[str], words: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        prompt = self._writer.write(texts)
        rest = batch.joints, prompt.text, prompt.text_owner, prompt.text_position, batch.asks
        patches = self._put(batch.patches).to(self._hardware.dtype)
        logits, word_logits = self._model(
            patches, *map(self._put, rest), words, one_mask=isinstance(batch, QaBatch)
        )
        return logits, word_logits


def verifier_loss(logits: Tensor, objections: Tensor, *targets: Tensor) -> Tensor:
    """The patches must also judge by themselves, so that they can show where the fault lies."""
    alone = torch.stack([-objections.logsumexp(dim=-1), logits[..., 1].detach()], dim=-1)
    return verdict_loss(logits, *targets) + _OBJECTION_WEIGHT * verdict_loss(alone, *targets)


def verdict_loss(
    logits: Tensor, done: Tensor, done_weight: Tensor, progress: Tensor, progress_weight: Tensor
) -> Tensor:
    """The last axis of `logits` starts with done and progress."""
    said_done, said_progress = logits[..., :2].float().unbind(dim=-1)
    target = done * (1 - 2 * _SMOOTHING) + _SMOOTHING
    loss = binary_cross_entropy_with_logits(said_done, target, weight=done_weight)
    # With an error of the sigmoid instead, a short training ends with progress stuck at 0 or 1.
    share = progress * (1 - 2 * _SMOOTHING) + _SMOOTHING
    return loss + binary_cross_entropy_with_logits(said_progress, share, weight=progress_weight)

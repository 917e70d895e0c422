"""The head that writes an explanation."""

import torch
from torch import Tensor, nn

_PRETRAINED_SCALE = 0.25  # The pretrained head expects the last layer, so it starts out unsure.
_VERDICT_SCALE = 30.0


class WordHead(nn.Module):
    """The instruction and the verdict each favour some words directly.

    Left to attention, a few hundred steps give fluent texts about the wrong stage or verdict.
    """

    def __init__(self, pretrained: Tensor) -> None:
        """`pretrained` holds the base model's output row for each word."""
        super().__init__()
        words, width = pretrained.shape
        self.opening = nn.Parameter(0.1 * torch.randn(width))
        self.read = nn.Parameter(_PRETRAINED_SCALE * pretrained)
        self.by_instruction = nn.Parameter(torch.zeros(width, words))
        self.by_verdict = nn.Parameter(torch.zeros(words))

    def forward(self, hidden: Tensor, instruction: Tensor, done: Tensor) -> Tensor:
        """From [text, word, width], the sum of each one's instruction's tokens, and its logit."""
        favoured = (
            nn.functional.layer_norm(instruction, instruction.shape[-1:]) @ self.by_instruction
        )
        favoured = favoured + _VERDICT_SCALE * done.detach().tanh()[:, None] * self.by_verdict
        return hidden @ self.read.T + favoured[:, None]

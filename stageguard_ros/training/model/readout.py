"""A direct path from the present frame to the verdict, steered by the language model."""

import torch
from torch import Tensor, nn

from stageguard_ros.training.model.pooler import FRAME_TOKENS

SUMMARY_WIDTH = 128

# The share of training windows that do without it, so that the joints and history are learned too.
_DROPPED = 0.5


def frame_summary(cameras: int, width: int) -> nn.Module:
    linear = nn.Linear(cameras * FRAME_TOKENS * width, SUMMARY_WIDTH)
    return nn.Sequential(nn.Flatten(), linear, nn.GELU())


class Readout(nn.Module):
    """An answer token gives the weights of a linear probe on a summary of the frame.

    The summary is pretrained with the pooler, so the language model has only to learn which part of
    it an instruction asks about. To learn that through its own layers takes several times as long.
    It starts out silent, so a student that was trained without it can go on from where it was.
    """

    def __init__(self, cameras: int, width: int) -> None:
        super().__init__()
        self.summary = frame_summary(cameras, width)
        self.probe = nn.Linear(width, 2 * SUMMARY_WIDTH)
        nn.init.zeros_(self.probe.weight)
        nn.init.zeros_(self.probe.bias)

    def forward(self, answers: Tensor, frame: Tensor) -> Tensor:
        """From [window, question, width] and [window, camera, token, width], done and progress."""
        probes = self.probe(answers).unflatten(-1, (2, SUMMARY_WIDTH))
        logits: Tensor = (probes * self.summary(frame)[:, None, None]).mean(dim=-1)
        if self.training:
            logits = logits * (torch.rand_like(logits[:, :1, :1]) >= _DROPPED)
        return logits

"""The head that scores an option of a process question."""

import torch
from torch import Tensor, nn

from stageguard_ros.core.perception.inputs import InputSpec

_SOME_CHANGE = 0.05  # Of a frame's tokens. Rest lies below it, and most motion above.


class OptionHead(nn.Module):
    """Each option's answer gives a score, and says what a change between the frames adds to it.

    Frames differ by a few percent, and attention does not learn to tell rest from motion by that.
    The change is kept from the verdicts on stages, which must not depend on the robot's speed.
    """

    def __init__(self, spec: InputSpec, width: int) -> None:
        super().__init__()
        self.read = nn.Linear(width, 1 + (spec.frame_slots - 1) * len(spec.cameras))
        nn.init.zeros_(self.read.weight)
        nn.init.zeros_(self.read.bias)

    def forward(self, answers: Tensor, frames: Tensor) -> Tensor:
        """From [window, option, width] and [window, slot, camera, token, width], one logit each."""
        earlier, present = frames.detach().split([frames.shape[1] - 1, 1], dim=1)
        share = (earlier - present).abs().mean(dim=(-2, -1)) / present.abs().mean(dim=(-2, -1))
        change = (share / _SOME_CHANGE).clamp(0.1, 10.0).log().flatten(1)
        signs = torch.cat([torch.ones_like(change[:, :1]), change], dim=1)
        logits: Tensor = (self.read(answers) * signs[:, None]).sum(dim=-1, keepdim=True)
        return logits

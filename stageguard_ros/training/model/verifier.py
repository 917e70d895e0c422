"""Judges each learned instruction's end state from the present frames alone."""

import torch
from torch import Tensor, nn

from stageguard_ros.training.model.pooler import FramePooler
from stageguard_ros.training.model.readout import SUMMARY_WIDTH, frame_summary

_NO_OBJECTION = -6.0  # A patch's logit at first, so that all of them together say little.


class Verifier(nn.Module):
    """A stage is done if the view as a whole looks so, and no single patch objects.

    It has neither joints nor history, so the arm's motion cannot convince it.
    """

    def __init__(self, pooler: FramePooler, cameras: int, instructions: int) -> None:
        super().__init__()
        self.pooler = pooler
        self.summary = frame_summary(cameras, pooler.project.out_features)
        self.head = nn.Linear(SUMMARY_WIDTH, 2 * instructions)
        self.objection = nn.Parameter(
            0.05 * torch.randn(cameras, pooler.detect.out_features, instructions)
        )
        self.objection_bias = nn.Parameter(torch.zeros(cameras, 1, instructions))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """From [frame, camera, patch, feature] to the logits of done and progress, as [frame,
        instruction, 2], and each patch's against done, as [frame, instruction, camera * patch]."""
        found = self.pooler.detections(patches)
        whole, progress = self.head(self.summary(self.pooler.tokens(found))).chunk(2, dim=-1)
        objections = found @ self.objection + self.objection_bias + _NO_OBJECTION
        objections = objections.flatten(1, 2).mT
        done = -torch.cat([-whole[..., None], objections], dim=-1).logsumexp(dim=-1)
        return torch.stack([done, progress], dim=-1), objections

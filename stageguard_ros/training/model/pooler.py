"""From a frame's patch features to the few tokens that the language model reads."""

import math

import torch
from torch import Tensor, nn

FRAME_TOKENS = 2
STATISTICS = 2


def scene_statistics(patches: Tensor) -> Tensor:
    """The patches' mean and the log of their deviation, end to end, to tell a strange view by.

    After so few layers the mean alone takes a covered lens for a close look at a plain table.
    """
    mean = patches.mean(dim=-2, keepdim=True)
    deviation = (patches - mean).abs().mean(dim=-2)
    return torch.cat([mean.squeeze(-2), (deviation + 1e-4).log()], dim=-1)


class Projection(nn.Module):
    """A fixed linear map to fewer features a patch. Training applies it once, before any step."""

    mean: Tensor
    basis: Tensor

    def __init__(self, mean: Tensor, basis: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("basis", basis.contiguous())

    def forward(self, patches: Tensor) -> Tensor:
        return (patches - self.mean) @ self.basis


class FramePooler(nn.Module):
    """From projected patches to tokens that say what is in view but not where.

    It stands in for SmolVLM's connector, whose tokens are tied to image position and let a
    student memorise ten demonstrations.
    """

    def __init__(self, features: int, detectors: int, width: int) -> None:
        super().__init__()
        self.detect = nn.Linear(features, detectors)
        self.gather = nn.Conv2d(detectors, detectors, 3, padding=1, groups=detectors)
        self.combine = nn.Linear(detectors, detectors)
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(detectors, width)

    def detections(self, patches: Tensor) -> Tensor:
        found = nn.functional.gelu(self.detect(patches))
        return found + nn.functional.gelu(self.combine(self._neighbours(found)))

    def _neighbours(self, found: Tensor) -> Tensor:
        """What lies around each patch, since "held" and "on" are about two things side by side."""
        side = math.isqrt(int(found.shape[-2]))
        grid = found.reshape(-1, side, side, found.shape[-1]).permute(0, 3, 1, 2)
        near: Tensor = self.gather(grid).permute(0, 2, 3, 1).reshape(found.shape)
        return near

    def forward(self, patches: Tensor, one_mask: bool = False) -> Tensor:
        return self.tokens(self.detections(patches), one_mask)

    def tokens(self, found: Tensor, one_mask: bool = False) -> Tensor:
        """From each detector's mean over the image, and its peak, which a small object can set.

        With `one_mask`, a window's slots lose the same features, so that they still compare.
        """
        pooled = torch.stack([found.mean(dim=-2), found.max(dim=-2).values], dim=-2)
        if one_mask:
            kept = pooled * self.dropout(torch.ones_like(pooled[:, :1]))
        else:
            kept = self.dropout(pooled)
        tokens: Tensor = self.project(kept)
        return tokens

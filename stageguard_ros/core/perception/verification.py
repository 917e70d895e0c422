"""The student's two opinions of a stage: from its window, and from the present frames alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stageguard_ros.core.causes import Region
from stageguard_ros.core.samples import Floats

_REGION_PATCHES = 2.0  # A side.
# The verifier's share of a verdict, and by how many logits the window can overrule it. One frame
# from a wrist does not show how high the hand is, so alone it counts for less.
_WITH_FIXED_CAMERA, _WITHOUT = (0.5, 1.0), (0.2, 2.5)


@dataclass(frozen=True)
class Sight:
    """The verifier's logit of done, and each patch's against it as [camera, row, column]."""

    logit: float
    objections: Floats

    @property
    def done(self) -> float:
        return _sigmoid(self.logit)

    def verify(self, done: float, has_fixed_camera: bool) -> float:
        """Joints and history sharpen the timing, but cannot make done what does not look so."""
        done = min(max(done, 1e-6), 1 - 1e-6)
        share, most_overruled = _WITH_FIXED_CAMERA if has_fixed_camera else _WITHOUT
        mean = share * self.logit + (1 - share) * math.log(done / (1 - done))
        return _sigmoid(min(mean, self.logit + most_overruled))

    def region(self, cameras: Sequence[str]) -> Region:
        """Around the patch that objects most, drawn toward the neighbours that object too."""
        camera, *peak = np.unravel_index(self.objections.argmax(), self.objections.shape)
        grid = self.objections[camera]
        places = np.indices(grid.shape)
        near = np.abs(places.T - peak).T.max(axis=0) <= 1
        weights, half = np.exp(grid - grid.max()) * near, _REGION_PATCHES / 2
        centre = ((places + 0.5) * weights).sum(axis=(1, 2)) / weights.sum()
        top, left = ((centre.clip(half, len(grid) - half) - half) / len(grid)).round(3).tolist()
        side = _REGION_PATCHES / len(grid)
        return Region(cameras[int(camera)], left, top, round(left + side, 3), round(top + side, 3))


def sights_of(
    instructions: Sequence[str], logits: Floats, objections: Floats, cameras: int
) -> dict[str, Sight]:
    """From the verifier's outputs for one moment."""
    side = math.isqrt(objections.shape[-1] // cameras)
    grids = objections.reshape(-1, cameras, side, side)
    return dict(zip(instructions, map(Sight, logits.tolist(), grids), strict=True))


def _sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)

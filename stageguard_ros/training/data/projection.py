"""Principal components of the patch features, which make every training step far cheaper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.model.pooler import Projection

_MOMENTS_SAMPLED = 120
_MOMENTS_A_CHUNK = 32
# Halfway to white: faint components are learned sooner, and 8-bit noise is not blown up.
_WHITENING = 0.5


def fit_projection(
    demonstrations: Sequence[Demonstration], components: int, kept: Tensor | None = None
) -> Projection:
    """The directions in `kept`, [direction, feature], come first, scaled to unit variance."""
    stride = max(1, sum(len(d.times_s) for d in demonstrations) // _MOMENTS_SAMPLED)
    some = np.concatenate([d.patches[::stride, :2] for d in demonstrations])
    patches = torch.from_numpy(some).float().flatten(0, -2)
    mean, spread = patches.mean(dim=0), patches.std(dim=0) + 1e-3
    standard = (patches - mean) / spread
    variances, axes = torch.linalg.eigh(standard.T @ standard / len(standard))
    variances, axes = variances[-components:].clamp(min=1e-3), axes[:, -components:]
    scales = variances ** (-_WHITENING / 2)
    basis = axes * scales / (scales.square() * variances).mean().sqrt() / spread[:, None]
    if kept is not None:
        basis = torch.cat([kept.T / ((patches @ kept.T).std(dim=0) + 1e-3), basis], dim=1)
    return Projection(mean, basis)


def project(demonstration: Demonstration, projection: Projection, path: Path) -> Demonstration:
    """The result's patches stay in the file at `path`."""
    patches = demonstration.patches
    with path.open("wb") as stream:
        for start in range(0, len(patches), _MOMENTS_A_CHUNK):
            chunk = torch.tensor(patches[start : start + _MOMENTS_A_CHUNK]).float()
            stream.write(projection(chunk).half().numpy().tobytes())
    shape = (*patches.shape[:-1], projection.basis.shape[1])
    return replace(demonstration, patches=np.memmap(path, np.float16, "r", shape=shape))

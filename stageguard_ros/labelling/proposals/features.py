"""What a moment looks like, as a vector in which runs of one task can be compared.

Edges and colours align runs as well as a pretrained encoder's features do, and need no model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stageguard_ros.core.samples import Floats, Observation, Pixels
from stageguard_ros.labelling.hmm import Matrix
from stageguard_ros.labelling.signals import Signals
from stageguard_ros.sensors.preprocess import prepare

_SPACING_S = 0.19
_SIDE = 64
_DIRECTIONS = np.arange(6) * np.pi / 6
_JOINT_LAGS_S = (-1.2, -0.4, 0.4, 1.2)
_COMPONENTS = 96
_WHITENING = 0.5
_MOMENTS_SAMPLED = 2000


@dataclass
class Appearance:
    """An episode's moments, each with a row for each kind of descriptor."""

    times_s: list[float] = field(default_factory=list)
    rows: list[list[np.ndarray]] = field(default_factory=list)

    def offer(self, seen: Observation) -> None:
        if not self.times_s or seen.time_s - self.times_s[-1] >= _SPACING_S:
            cameras = [_describe(prepare(frame, _SIDE)) for frame in seen.frames]
            self.rows.append(
                [np.ravel(its).astype(np.float16) for its in zip(*cameras, strict=True)]
            )
            self.times_s.append(seen.time_s)


@dataclass(frozen=True)
class Features:
    """For each kind of descriptor, [moment, component]. The kinds weigh the same."""

    times_s: Matrix
    kinds: Sequence[Floats]


def _describe(image: Pixels) -> list[np.ndarray]:
    """Where the edges are, which colours there are, where they are, and a thumbnail."""
    down, across = np.gradient(image.mean(axis=2, dtype=np.float32))
    along = np.cos(np.arctan2(down, across)[..., None] - _DIRECTIONS.astype(np.float32))
    edges = _cells(np.hypot(down, across)[..., None] * np.square(np.square(np.square(along))), 8)
    quarter = np.arange(_SIDE) * 4 // _SIDE
    placed = _colours(image, 4) + 4**3 * (4 * quarter[:, None] + quarter)
    return [
        np.sqrt(edges),
        np.log1p(np.bincount(_colours(image, 6).ravel(), minlength=6**3)),
        np.log1p(np.bincount(placed.ravel(), minlength=4**5)),
        _cells(image, 16),
    ]


def _cells(values: np.ndarray, count: int) -> np.ndarray:
    return np.ravel(
        values.reshape(count, _SIDE // count, count, _SIDE // count, -1).mean(axis=(1, 3))
    )


def _colours(image: Pixels, levels: int) -> np.ndarray:
    return np.asarray((image.astype(int) * levels // 256) @ levels ** np.arange(3))


def measure_features(episodes: Sequence[tuple[Appearance, Signals]]) -> list[Features]:
    """The components are those of all the episodes together."""
    times = [np.array(appearance.times_s) for appearance, _ in episodes]
    described = [[*map(np.stack, zip(*each.rows, strict=True))] for each, _ in episodes]
    if names := list(episodes[0][1].joints):
        every = np.concatenate([np.array([*s.joints.values()]).T for _, s in episodes])
        # An idle joint's noise must not be magnified.
        scales = np.maximum(spread := every.std(axis=0), 0.1 * np.median(spread) + 1e-9)
        for kinds, times_s, (_, signals) in zip(described, times, episodes, strict=True):
            now, *others = (
                np.array(
                    [np.interp(times_s + lag_s, signals.times_s, signals.joints[n]) for n in names]
                ).T
                / scales
                for lag_s in (0.0, *_JOINT_LAGS_S)
            )
            kinds += [now, np.tanh(np.concatenate([each - now for each in others], axis=1))]
    reduced = [_components(its) for its in zip(*described, strict=True)]
    return [Features(times_s, kinds) for times_s, *kinds in zip(times, *reduced, strict=True)]


def _components(episodes: Sequence[np.ndarray]) -> list[Floats]:
    stride = 1 + sum(map(len, episodes)) // _MOMENTS_SAMPLED
    some = np.concatenate([each[::stride] for each in episodes]).astype(np.float32)
    centre = some.mean(axis=0)
    _, spreads, axes = np.linalg.svd(some - centre, full_matrices=False)
    spreads, axes = spreads[:_COMPONENTS] / np.sqrt(len(some)) + 1e-6, axes[:_COMPONENTS]
    basis = axes.T / spreads**_WHITENING / np.linalg.norm(spreads ** (1 - _WHITENING))
    return [((each - centre) @ basis).astype(np.float32) for each in episodes]

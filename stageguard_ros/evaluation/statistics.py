"""Scores of a monitor's transitions against the true ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stageguard_ros.core.events import Kind


class Timed(Protocol):
    @property
    def time_s(self) -> float: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def stage(self) -> str: ...


@dataclass(frozen=True)
class Matches:
    hits: int = 0
    predicted: int = 0
    true: int = 0

    def __add__(self, other: Matches) -> Matches:
        return Matches(
            self.hits + other.hits, self.predicted + other.predicted, self.true + other.true
        )

    @property
    def f1(self) -> float | None:
        total = self.predicted + self.true
        return 2 * self.hits / total if total else None


def match(
    predicted: Sequence[Timed], true: Sequence[Timed], kind: Kind, tolerance_s: float
) -> Matches:
    """Pair events of one kind, one to one, by stage and within the tolerance."""
    unmatched = sorted((e for e in predicted if e.kind is kind), key=lambda e: e.time_s)
    wanted = sorted((e for e in true if e.kind is kind), key=lambda e: e.time_s)
    count = len(unmatched)
    for event in wanted:
        # Taking the earliest candidate each time gives the largest possible matching.
        for guess in unmatched:
            if (
                guess.stage == event.stage
                and abs(guess.time_s - event.time_s) <= tolerance_s + 1e-6
            ):
                unmatched.remove(guess)
                break
    return Matches(count - len(unmatched), count, len(wanted))


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not total:
        return 0.0, 1.0
    z, share = 1.96, hits / total
    centre = share + z * z / (2 * total)
    radius = z * math.sqrt(share * (1 - share) / total + z * z / (4 * total * total))
    return max(0.0, centre - radius) / (1 + z * z / total), (centre + radius) / (1 + z * z / total)


def calibration_error(beliefs: np.ndarray, truths: np.ndarray) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = np.minimum(beliefs * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, beliefs - truths)).sum() / max(len(beliefs), 1))

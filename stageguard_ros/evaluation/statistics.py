"""Statistics that know nothing of robots."""

import math

import numpy as np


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


def error_at_coverage(beliefs: np.ndarray, truths: np.ndarray, coverage: float) -> float:
    """The share of wrong answers that is left when the least sure ones are withheld."""
    wrong = ((beliefs >= 0.5) != truths)[np.argsort(-np.abs(beliefs - 0.5), kind="stable")]
    kept = max(1, round(coverage * len(wrong)))
    return float(wrong[:kept].sum() / kept)


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    from scipy.stats import spearmanr  # An audit runs without it.

    return float(spearmanr(first, second)[0]) if np.ptp(first) and np.ptp(second) else 0.0

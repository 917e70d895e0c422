"""Exact tests of whether groups of runs share one success rate, and the runs that they need."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_TIE = 1e-9  # Tables whose log-probabilities differ by less are equally likely.
_MOST_TABLES = 2_000_000  # For each half of the groups, which takes about a second.
_DRAWS = 200_000


class Count(NamedTuple):
    successes: int
    runs: int

    @property
    def rate(self) -> float:
        return self.successes / self.runs

    def plus(self, successes: int, runs: int = 0) -> "Count":
        return Count(self.successes + successes, self.runs + runs)


def fisher_p(first: Count, second: Count) -> float:
    """Fisher's test, two-sided: the chance of a table that is no likelier than this one."""
    total = first.successes + second.successes
    return float(_fisher_by_split(first.runs, second.runs, total)[first.successes])


def extreme_readings(
    first: Count, second: Count, doubts: tuple[int, int]
) -> tuple[tuple[Count, Count], tuple[Count, Count]]:
    """The counts with the lowest and highest `fisher_p`, if `doubts` failures may be successes."""
    found = []
    for added in range(sum(doubts) + 1):
        own = np.arange(max(0, added - doubts[1]), min(added, doubts[0]) + 1)
        total = first.successes + second.successes + added
        p_values = _fisher_by_split(first.runs, second.runs, total)[first.successes + own]
        for at in (p_values.argmin(), p_values.argmax()):
            found.append(
                (p_values[at], first.plus(int(own[at])), second.plus(added - int(own[at])))
            )
    lowest, highest = (pick(found, key=lambda each: each[0]) for pick in (min, max))
    return lowest[1:], highest[1:]


def overall_p(counts: Sequence[Count]) -> tuple[float, bool]:
    """Freeman and Halton's extension of Fisher's test, and whether every table was summed.

    Where there are too many tables, it is the Monte Carlo form of the same test.
    """
    if len(counts) == 2:
        return fisher_p(*counts), True
    sizes = sorted(count.runs for count in counts)
    total = sum(count.successes for count in counts)
    limit = sum(_log_binomials(runs)[successes] for successes, runs in counts) + _TIE
    halves = sizes[::2], sizes[1::2]
    if max(math.prod(size + 1 for size in half) for half in halves) > _MOST_TABLES:
        drawn = np.random.default_rng(0).multivariate_hypergeometric(sizes, total, _DRAWS)
        weights = sum(_log_binomials(size)[drawn[:, n]] for n, size in enumerate(sizes))
        return (int(np.count_nonzero(weights <= limit)) + 1) / (_DRAWS + 1), False
    left, right = map(_weights_by_successes, halves)
    everything, p_value = _log_binomials(sum(sizes))[total], 0.0
    for own in range(max(0, total - len(right) + 1), min(total + 1, len(left))):
        others = right[total - own]
        below = np.concatenate([[-np.inf], np.logaddexp.accumulate(others)])
        partners = below[np.searchsorted(others, limit - left[own], side="right")]
        p_value += float(np.exp(left[own] + partners - everything).sum())
    return min(1.0, p_value), True


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the level bounds the chance of any false finding among them."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return [float(each) for each in adjusted]


def runs_for_power(first: float, second: float, level: float, power: float) -> int:
    """Runs a group, for Fisher's test to tell two rates apart (Casagrande, Pike and Smith)."""
    quantile, gap, mean = NormalDist().inv_cdf, abs(first - second), (first + second) / 2
    if_equal = quantile(1 - level / 2) * math.sqrt(2 * mean * (1 - mean))
    if_apart = quantile(power) * math.sqrt(first * (1 - first) + second * (1 - second))
    plain = ((if_equal + if_apart) / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)


@lru_cache(64)
def _log_binomials(size: int) -> np.ndarray:
    factorials = np.array([math.lgamma(n + 1) for n in range(size + 1)])
    return np.asarray(factorials[-1] - (factorials + factorials[::-1]))


def _fisher_by_split(first_runs: int, second_runs: int, total: int) -> np.ndarray:
    """The p-value for each number of the `total` successes that the first group can have."""
    own = np.arange(max(0, total - second_runs), min(total, first_runs) + 1)
    weights = _log_binomials(first_runs)[own] + _log_binomials(second_runs)[total - own]
    rising = np.sort(weights)
    below = np.cumsum(np.exp(rising - rising[-1]))
    p_values = np.zeros(own[-1] + 1)
    p_values[own] = below[np.searchsorted(rising, weights + _TIE, side="right") - 1] / below[-1]
    return p_values


def _weights_by_successes(sizes: Sequence[int]) -> list[np.ndarray]:
    """For each total of successes: the sorted log-weights of its splits among these groups."""
    totals, weights = np.zeros(1, int), np.zeros(1)
    for size in sizes:
        totals = np.add.outer(totals, np.arange(size + 1)).ravel()
        weights = np.add.outer(weights, _log_binomials(size)).ravel()
    ends = np.cumsum(np.bincount(totals))[:-1]
    return [np.sort(part) for part in np.split(weights[np.argsort(totals)], ends)]

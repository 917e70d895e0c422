"""A success rate corrected for the monitor's errors, by Tenenbein's double sampling.

The runs with one verdict are taken to succeed as often as the checked ones among them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_DRAWS = 20_000
_PRIOR = 0.5  # Jeffreys'.


@dataclass(frozen=True)
class Stratum:
    """The runs with one verdict. Of the `checked` ones, `true_successes` really succeeded."""

    runs: int
    checked: int
    true_successes: int
    is_called_success: bool

    @property
    def rate(self) -> float:
        return self.true_successes / self.checked if self.checked else self.is_called_success


@dataclass(frozen=True)
class Estimate:
    """`draws` are from the posterior distribution of the value."""

    value: float
    draws: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%. It reaches the value, which no draw does at 0 or 1."""
        low, high = np.quantile(self.draws, [0.025, 0.975])
        return min(float(low), self.value), max(float(high), self.value)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)


def corrected_rate(strata: Sequence[Stratum], random: np.random.Generator) -> Estimate:
    strata = [each for each in strata if each.runs]
    runs, checked, true = np.array([(s.runs, s.checked, s.true_successes) for s in strata]).T
    shares = random.dirichlet(runs + 2 * _PRIOR, _DRAWS)
    rates = random.beta(true + _PRIOR, checked - true + _PRIOR, shares.shape)
    value = sum(each.runs * each.rate for each in strata) / int(runs.sum())
    return Estimate(value, (shares * rates).sum(axis=1))

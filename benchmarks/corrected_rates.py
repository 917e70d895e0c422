"""Simulate how often the interval of a rate that `compare` corrects holds the true rate."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stageguard_ros.evaluation.double_sampling import Stratum, corrected_rate
from stageguard_ros.evaluation.markdown import markdown
from stageguard_ros.evaluation.statistics import wilson_interval

RATES = (0.1, 0.5, 0.9)
# The shares of true successes and of true failures that a monitor gets wrong.
ERRORS = ((0.0, 0.0), (0.1, 0.02), (0.3, 0.1))
SIZES = ((20, 5), (100, 5), (100, 20), (1000, 20), (1000, 100))


@dataclass(frozen=True)
class Coverage:
    corrected: float
    uncorrected: float
    width: float


def simulate(
    rate: float, errors: tuple[float, float], runs: int, checked: int, trials: int
) -> Coverage:
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        true = random.random(runs) < rate
        called = true ^ (random.random(runs) < np.where(true, *errors))
        estimate = corrected_rate([*_strata(called, true[:checked])], random)
        (low, high), plain = estimate.interval, wilson_interval(int(called.sum()), runs)
        found.append((low <= rate <= high, plain[0] <= rate <= plain[1], high - low))
    return Coverage(*np.mean(found, axis=0))


def _strata(called: np.ndarray, known: np.ndarray) -> Iterator[Stratum]:
    for verdict in (True, False):
        own = known[called[: len(known)] == verdict]
        yield Stratum(int((called == verdict).sum()), len(own), int(own.sum()), verdict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, rows = parser.parse_args().trials, []
    for size in SIZES:
        cases = [simulate(*case, *size, trials) for case in itertools.product(RATES, ERRORS)]
        covered = [case.corrected for case in cases]
        shares = np.mean(covered), min(covered), min(case.uncorrected for case in cases)
        width = np.mean([case.width for case in cases])
        rows.append([*size, *(f"{each:.0%}" for each in shares), f"{100 * width:.0f} points"])
    heads = ["Runs", "Checked", "Coverage", "In the worst case", "Uncorrected, at worst", "Width"]
    print(markdown(heads, rows))


if __name__ == "__main__":
    main()

"""The statistics of a comparison, against SciPy, brute force and simulation."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.corrected_rates import simulate
from stageguard_ros.evaluation import exact_tests
from stageguard_ros.evaluation.double_sampling import Stratum, corrected_rate
from stageguard_ros.evaluation.exact_tests import Count, fisher_p, holm, overall_p
from stageguard_ros.evaluation.statistics import wilson_interval


def counts(most):
    return st.integers(1, most).flatmap(lambda n: st.builds(Count, st.integers(0, n), st.just(n)))


def table(*groups):
    return [[successes, runs - successes] for successes, runs in groups]


@given(counts(15) | counts(3000), counts(15) | counts(3000))
@example(Count(5100, 10_000), Count(4900, 10_000))
@example(Count(2, 9), Count(7, 9))
def test_fishers_test_and_the_interval_are_scipys(first, second):
    wanted = stats.fisher_exact(table(first, second)).pvalue
    assert fisher_p(first, second) == pytest.approx(wanted, rel=1e-8, abs=1e-290)
    interval = stats.binomtest(*first).proportion_ci(method="wilson")
    assert wilson_interval(*first) == pytest.approx(tuple(interval), abs=1e-4)


@settings(max_examples=40)
@given(st.lists(counts(7), min_size=3, max_size=5))
def test_the_overall_test_sums_every_table_that_is_no_likelier(groups):
    successes, runs = np.array(groups).T
    law = stats.multivariate_hypergeom(runs, successes.sum())
    tables = np.array([*itertools.product(*(range(n + 1) for n in runs))])
    chances = law.pmf(tables[tables.sum(axis=1) == successes.sum()])
    wanted = chances[chances <= law.pmf(successes) * (1 + 1e-9)].sum()
    assert overall_p(groups) == (pytest.approx(wanted), True)


@pytest.mark.parametrize(("size", "is_exact"), [(3, True), (6, False)])
def test_thousands_of_runs_in_several_groups_come_near_the_chi_squared_test(size, is_exact):
    groups = [Count(successes, 1000) for successes in (500, 540, 490, 510, 485, 530)[:size]]
    wanted = stats.chi2_contingency(table(*groups)).pvalue
    assert overall_p(groups) == (pytest.approx(wanted, abs=0.004), is_exact)


@given(counts(25), counts(25), st.integers(0, 5), st.integers(0, 5))
def test_no_reading_of_the_doubtful_runs_lies_beyond_the_extremes(first, second, some, others):
    first, second = first.plus(0, some), second.plus(0, others)
    added = itertools.product(range(some + 1), range(others + 1))
    every = {(first.plus(a), second.plus(b)) for a, b in added}
    lowest, highest = exact_tests.extreme_readings(first, second, (some, others))
    assert {lowest, highest} <= every
    assert all(fisher_p(*lowest) <= fisher_p(*each) <= fisher_p(*highest) for each in every)


def test_holms_correction_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]


@pytest.mark.parametrize("rates", [(0.23, 0.67), (0.5, 0.7), (0.0, 0.1), (0.8, 1.0)])
def test_the_runs_needed_give_fishers_test_about_the_promised_power(rates):
    runs = exact_tests.runs_for_power(*rates, level=0.05, power=0.8)
    drawn = np.random.default_rng(0).binomial(runs, rates, (1500, 2))
    power = np.mean([fisher_p(Count(a, runs), Count(b, runs)) < 0.05 for a, b in drawn])
    assert 0.77 < power < 0.92


def test_the_corrected_rate_narrows_to_the_true_one_as_runs_are_checked():
    def estimate(checked):
        strata = [
            Stratum(50, checked, checked, True),
            Stratum(50, checked, checked // 5, False),
            Stratum(0, 0, 0, False),
        ]
        return corrected_rate(strata, np.random.default_rng(0))

    few, every = estimate(5), estimate(50)
    assert (few.value, every.value) == (0.6, 0.6)
    assert every.interval == pytest.approx(wilson_interval(60, 100), abs=0.01)
    assert np.ptp(few.interval) > 2 * np.ptp(every.interval)


def test_the_corrected_interval_holds_the_true_rate_where_the_plain_one_misses_it():
    found = simulate(0.9, (0.3, 0.1), runs=100, checked=10, trials=150)
    assert found.corrected > 0.88
    assert found.uncorrected < 0.05

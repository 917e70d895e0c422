from itertools import product

import numpy as np
import pytest

from stageguard_ros.core.events import Prediction, Verdict
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.samples import NS_PER_S, Observation
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.evaluation.replay import Trace
from stageguard_ros.labelling.attempts import attempts
from stageguard_ros.labelling.hmm import Hmm
from stageguard_ros.labelling.proposals import few_shot, monitored
from stageguard_ros.labelling.proposals.features import Features
from support.plans import TWO_THINGS
from support.scripted import PLAN

TIMES = np.arange(100) / 5
CLEAN = Truth(PLAN, [Label("pick", 0, 8), Label("place", 8, 16)])


def test_the_hidden_markov_model_agrees_with_counting_every_path():
    rng = np.random.default_rng(0)
    hmm, evidence = Hmm(rng.random(3), rng.random((3, 3)), rng.random(3)), rng.normal(size=(5, 3))
    paths = np.array([*product(range(3), repeat=5)])
    weights = hmm.start[paths[:, 0]] * hmm.end[paths[:, -1]]
    weights *= hmm.steps[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= np.exp(evidence[range(5), paths].sum(axis=1))
    np.testing.assert_array_equal(hmm.viterbi(evidence), paths[weights.argmax()])
    shares = np.tensordot(weights, np.eye(3)[paths], 1) / weights.sum()
    np.testing.assert_allclose(hmm.posterior(evidence), shares)


def test_a_miss_a_drop_and_an_early_end_each_get_their_rows():
    moves = [(time_s, Cursor(PLAN).at(index)) for time_s, index in [(3, 1), (5, 0), (7, 1)]]
    assert attempts(PLAN, moves, 9, failures_s=[2]) == [
        Label("pick", 0, 2, Outcome.FAILED),
        Label("pick", 2, 3),
        Label("pick", 3, 5, Outcome.UNDONE),
        Label("place", 3, 5, Outcome.FAILED),
        Label("pick", 5, 7),
        Label("place", 7, 9, Outcome.FAILED),
    ]


def seen(seed, *knots, late_s=0.0):
    """A run that is `knots[n]` of the way through the task at 4n seconds.

    Half of its descriptors show that `late_s` later.
    """
    rng, kinds = np.random.default_rng(seed), []
    for delay_s in (0, 0, late_s, late_s):
        way = np.interp(TIMES - delay_s, 4 * np.arange(len(knots)), knots)
        look = np.exp(-np.square((way[:, None] - np.linspace(0, 1.25, 26)) / 0.06))
        kinds.append((look + rng.normal(0, 0.05, look.shape)).astype(np.float32))
    return Features(TIMES, kinds)


def test_retries_and_unfinished_runs_are_found_and_disputed_boundaries_come_first():
    runs = {
        "given": seen(0, 0, 0.25, 0.5, 0.75, 1, 1.25),
        "quick": seen(1, 0, 0.5, 1, 1.25),
        "retry": seen(2, 0, 0.45, 0.15, 0.5, 1, 1.25),
        "stuck": seen(3, 0, 0.5, 0.7),
        "unclear": seen(4, 0, 0.5, 1, 1.25, late_s=4),
    }
    rows = few_shot.propose(PLAN, runs, {"given": CLEAN})
    said = {
        name: [(row.label.stage, row.label.outcome.value, bool(row.doubt)) for row in its]
        for name, its in rows.items()
    }
    assert next(iter(rows)) == "unclear"
    assert all(row.doubt for row in rows["unclear"])
    assert said["quick"] == [("pick", "done", False), ("place", "done", False)]
    assert [row.label.end_s for row in rows["quick"]] == pytest.approx([4, 8], abs=0.3)
    assert [each[:2] for each in said["retry"][:2]] == [("pick", "failed"), ("pick", "done")]
    assert said["stuck"] == [("pick", "done", False), ("place", "failed", True)]


def test_runs_in_either_order_are_aligned_to_the_order_that_they_took():
    def performed(seed, *stages):
        """Each stage takes 4 s, and looks the same whenever it comes."""
        ways = [stages[int(t // 4)] + t % 4 / 4 if t < 16 else 4.5 for t in TIMES]
        look = np.exp(-np.square((np.array(ways)[:, None] - np.linspace(0, 5, 51)) / 0.15))
        noise = np.random.default_rng(seed).normal(0, 0.05, (4, *look.shape))
        return Features(TIMES, list((look + noise).astype(np.float32)))

    names = [stage.name for stage in TWO_THINGS.leaves]
    given = Truth(TWO_THINGS, [Label(name, 4 * n, 4 * n + 4) for n, name in enumerate(names)])
    orders = {"given": (0, 1, 2, 3), "same": (0, 1, 2, 3), "other": (2, 3, 0, 1)}
    runs = {name: performed(seed, *its) for seed, (name, its) in enumerate(orders.items())}
    for name, rows in few_shot.propose(TWO_THINGS, runs, {"given": given}).items():
        assert [row.label.stage for row in rows] == [names[n] for n in orders[name]]
        assert [row.label.end_s for row in rows] == pytest.approx([4, 8, 12, 16], abs=0.3)


def monitored_run(before=0.02, blind_s=(0, 0)):
    """The student gives `before` for a stage that is not done."""
    steps = []
    for time_s in TIMES:
        done = [0.98 if CLEAN.is_done(stage.name, time_s) else before for stage in PLAN.leaves]
        said = Prediction({stage: Verdict(each, 0.5) for stage, each in enumerate(done)}, True)
        is_blind = blind_s[0] < time_s < blind_s[1]
        observation = Observation(round(time_s * NS_PER_S))
        steps.append((observation, Prediction(problem="dark") if is_blind else said))
    return monitored.rate(PLAN, Trace(PLAN, MonitorSettings(), steps).replay(Thresholds()))


def test_a_monitors_least_sure_run_comes_first_with_the_reason():
    rows = monitored.propose(
        {
            "sure": monitored_run(),
            "torn": monitored_run(0.5),
            "dark": monitored_run(blind_s=(13, 16)),
        }
    )
    assert [(name, [row.doubt for row in its]) for name, its in rows.items()] == [
        ("dark", ["", "the monitor could not see all of this"]),
        ("torn", ["the monitor wavered here"] * 2),
        ("sure", ["", ""]),
    ]

import math

import numpy as np
import pytest

from stageguard_ros.sensors.joint_disputes import JointDisputes
from support.scripted import ns

NAMES = ("elbow", "finger")


def arm(time_s):
    return 2 + 0.8 * math.sin(2 * time_s), 0.04 * (time_s % 4 < 2)


def publisher(positions, rate_hz, names=NAMES, from_s=0.0, until_s=10.0):
    return [(t, names, positions(t)) for t in np.arange(from_s, until_s, 1 / rate_hz)]


def disputed(*publishers, needed=()):
    """The problem at each time that had one."""
    disputes, problems = JointDisputes(frozenset(needed)), {}
    for time_s, names, positions in sorted(each for its in publishers for each in its):
        disputes.hear("/joint_states", names, positions, ns(time_s))
        problems[time_s] = disputes.problem(ns(time_s))
    return {time_s: problem for time_s, problem in problems.items() if problem}


@pytest.mark.parametrize(
    ("own_hz", "other_hz"), [(20, 10), (500, 10), (50, 50), (10, 100), (30, 1)]
)
def test_a_second_publisher_is_named_soon_and_until_it_has_stopped(own_hz, other_hz):
    zeros = publisher(lambda _: (0, 0), other_hz, NAMES[::-1], from_s=1.003, until_s=4.5)
    problems = disputed(publisher(arm, own_hz), zeros)
    assert 1 < min(problems) < 1.6 + 2 / other_hz
    assert 4.5 < max(problems) < 8.5
    assert len(problems) >= (max(problems) - min(problems)) * own_hz
    (problem,) = set(problems.values())
    assert "two publishers disagree about joint" in problem


def test_a_dispute_about_a_finger_counts_only_if_the_student_reads_it():
    both = publisher(arm, 50), publisher(lambda _: (0,), 10, ("finger",), from_s=0.003)
    assert "finger" in disputed(*both).popitem()[1]
    assert not disputed(*both, needed=["elbow"])


@pytest.mark.parametrize(("own_hz", "other_hz"), [(20, 10), (500, 10), (100, 100)])
@pytest.mark.parametrize("lag_s", [0, 0.1])
def test_a_relay_that_agrees_is_no_dispute_even_if_it_lags(own_hz, other_hz, lag_s):
    relay = publisher(lambda t: arm(max(t - lag_s, 0)), other_hz, from_s=0.003)
    assert not disputed(publisher(arm, own_hz), relay)


NOISE = np.random.default_rng(1)
ONE_PUBLISHER = {
    "noisy": lambda t: arm(t) + NOISE.normal(0, 0.03, 2),
    "a flickering encoder in degrees": lambda _: (90, 0.088 * (NOISE.random() < 0.1)),
    "flickering by a turn": lambda _: (math.tau * (NOISE.random() < 0.2), 0),
    "tapping": lambda t: (0.4 * max(0, 0.25 - abs(t % 0.8 - 0.4)), 0),
    "two glitches": lambda t: (0, 0) if round(t, 3) in (2, 3) else arm(t),
    "a mimic joint with no value": lambda t: (arm(t)[0], math.nan),
}


@pytest.mark.parametrize("driver", ONE_PUBLISHER)
@pytest.mark.parametrize("rate_hz", [10, 200])
def test_one_imperfect_publisher_is_no_dispute(driver, rate_hz):
    assert not disputed(publisher(ONE_PUBLISHER[driver], rate_hz))


def test_a_joint_named_twice_in_one_message_must_agree_with_itself():
    twice = ("finger", "finger")
    assert not disputed(publisher(lambda _: (0.04, 0.04), 10, twice))
    assert "names joint finger twice" in disputed(publisher(lambda _: (0.04, -0.04), 10, twice))[0]

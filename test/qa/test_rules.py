"""Each family against a trace whose answers are known."""

from collections import Counter

import numpy as np
import pytest

from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.qa import rules
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.timeline import Timeline
from support import motions
from support.scripted import PLAN

# Down, a rest, close, up, across, open, up, and a long rest.
JOINTS = {
    "x": [(0, 0), (7, 0), (9, 2), (14, 2)],
    "z": [(0, 3), (3, 0), (5, 0), (7, 2), (10, 2), (11.5, 3.5), (14, 3.5)],
    "gripper": [(0, 1), (4.2, 1), (4.8, 0), (9.2, 0), (9.8, 1), (14, 1)],
}
DONE = [Label("pick", 0, 6), Label("place", 6, 10)]


def timeline(joints=JOINTS, labels=DONE):
    signals = motions.signals(joints)
    path = np.stack([*signals.joints.values()], axis=1)
    hand = 0.1 * path[:, [0, 0, 1]] * [1, 0, 1]
    return Timeline(motions.tracks(joints)[0], 10 * path[:, :2], Truth(PLAN, labels), hand)


def cases(code, told=None):
    found = list(FAMILIES[code].cases(told or timeline(), np.random.default_rng(0)))
    return [c for c in found if not isinstance(c, str)], Counter(
        c for c in found if isinstance(c, str)
    )


def answer_at(found, time_s):
    return next((case.answer for case in found if abs(case.times_s[-1] - time_s) < 0.11), None)


@pytest.mark.parametrize(
    ("code", "expected", "reason"),
    [
        (
            "T1",
            {2: "moving freely", 4.4: "grasping", 5.2: None, 7: "transporting", 9.4: "releasing"},
            rules.NEAR_A_BOUNDARY,
        ),
        ("T2", {2: "no", 4.4: None, 7: "yes", 12: "no"}, rules.NEAR_A_BOUNDARY),
        ("T3", {2: "down", 4.4: None, 6.4: "up", 7.4: None, 8.6: "forward"}, rules.NO_DIRECTION),
        ("T5", {0.8: "early", 1: None, 1.6: "middle", 2.6: "late"}, rules.NEAR_A_BOUNDARY),
        ("T6", {2: "moving", 3.6: None, 13: "still"}, rules.UNCLEAR_MOTION),
        (
            "T10",
            {2: "reach", 3.6: "wait", 4.4: "grasp", 7: "carry", 9.4: "release"},
            rules.NEAR_A_BOUNDARY,
        ),
        (
            "T11",
            {2: "grasp", 4.4: "carry", 7: "release", 9.4: "reach", 11: None},
            rules.NEAR_A_BOUNDARY,
        ),
    ],
    ids=["T1", "T2", "T3", "T5", "T6", "T10", "T11"],
)
def test_answers_through_a_pick_and_place(code, expected, reason):
    found, dropped = cases(code)
    assert {time_s: answer_at(found, time_s) for time_s in expected} == expected
    assert list(dropped) == [reason]


def test_t2_does_not_take_a_missed_grasp_for_contact():
    found, dropped = cases("T2", timeline(labels=[Label("pick", 0, 10, Outcome.FAILED)]))
    assert {case.answer for case in found} == {"no"}
    assert dropped[rules.UNCLEAR_CONTACT]


def test_t4_tells_which_arms_move():
    arms = {"left_a": [(0, 0), (4, 4), (9, 4)], "right_a": [(0, 0), (2, 0), (6, 4), (9, 4)]}
    found, _ = cases("T4", timeline(arms))
    assert [answer_at(found, time_s) for time_s in (1.4, 3.4, 5.4, 8)] == [
        "only the left arm moves",
        "both move",
        "only the right arm moves",
        "neither moves",
    ]


def test_t7_shows_an_attempt_short_of_its_end():
    labels = [Label("pick", 0, 4, Outcome.FAILED), Label("pick", 4, 8), Label("place", 8, 9)]
    found, dropped = cases("T7", timeline(labels=labels))
    assert [(case.about, case.answer) for case in found[::2]] == [
        ("pick", "it fails"),
        ("pick", "it succeeds"),
    ]
    assert max(case.times_s[-1] for case in found) < 7.5
    assert dropped == {rules.TOO_ALIKE: 1}


@pytest.mark.parametrize(("code", "answers"), [("T8", 6), ("T9", 2)])
def test_t8_and_t9_name_the_true_order_of_frames_that_differ(code, answers):
    found, dropped = cases(code)
    for case in found:
        named = [
            case.times_s[int(word) - 1]
            for word in case.answer.replace(",", "").split()
            if word.isdigit()
        ]
        assert named == sorted(case.times_s)[: len(named)]
        assert sorted(case.times_s)[-2] < 11.5
    assert answers - 1 <= len({case.answer for case in found}) <= answers
    assert dropped[rules.TOO_ALIKE]


def test_t12_masks_the_middle_of_each_three():
    assert [(case.about, case.answer) for case in cases("T12")[0]] == [
        ("reach, ?, carry", "grasp"),
        ("grasp, ?, release", "carry"),
        ("carry, ?, reach", "release"),
    ]

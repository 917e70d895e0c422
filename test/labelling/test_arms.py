"""Which joints make an arm and its gripper, and which way round the gripper reads."""

from dataclasses import replace

import pytest

from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.proposals.rules import propose
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import cut
from support.motions import PICK_AND_PLACE, signals

X, Z, GRIPPER = PICK_AND_PLACE.values()
TASK = Task("t", "t", (Stage("pick", "pick it up"), Stage("place", "put it down")))
ROBOTIQ = {
    "finger_joint": 1,
    "left_inner_knuckle_joint": 1,
    "left_inner_finger_joint": -1,
    "right_outer_knuckle_joint": -1,
    "right_inner_knuckle_joint": -1,
    "right_inner_finger_joint": 1,
}


def scaled(corners, factor, offset=0):
    return [(time_s, factor * value + offset) for time_s, value in corners]


def later(corners):
    return [(time_s + 9, value) for time_s, value in corners]


def starting_shut(held):
    """It opens, closes as far as the object lets it, and lets go."""
    return [(0, 0), (0.8, 0), (1.2, 1), (2.3, 1), (2.7, held), (6.3, held), (6.7, 1), (9, 1)]


def tracks(joints, *given, **starts):
    read = replace(signals(joints), given_grippers=given, gripper_starts=starts)
    return measure_tracks([read], Robot())[0]


def strokes(track):
    return [
        (unit.action.value, pytest.approx(unit.start_s, abs=0.25))
        for unit in cut(track)
        if unit.action.value in ("close", "open")
    ]


@pytest.mark.parametrize(
    ("hand", "given"),
    [
        ({"finger_1": 0.4, "finger_2": -0.4}, ()),
        ({"finger_1": 0.4, "finger_2": -0.4}, ("finger_1", "finger_2")),
        (ROBOTIQ, ()),
        (ROBOTIQ, tuple(ROBOTIQ)),
        ({"left_driver": 1, "left_follower": -1, "right_driver": 1, "right_follower": -1}, ()),
        ({"s2": 1, "s3": -1}, ("s2",)),
        ({"s2": 1, "s3": 1}, ("s2", "s3")),
    ],
)
def test_mimic_and_duplicate_joints_are_one_gripper(hand, given):
    arm = {"x": X, "z": Z, "u": scaled(X, -0.5), "v": scaled(Z, 0.5)}
    fingers = {name: scaled(GRIPPER, -factor, factor) for name, factor in hand.items()}
    (track,) = tracks(arm | fingers, *given)
    assert (track.arm, track.pose.shape[1]) == ("arm", 4)
    assert strokes(track) == [("close", 2.3), ("open", 6.3)]


def test_a_state_that_is_stored_twice_is_one_arm():
    once = signals(PICK_AND_PLACE)
    twice = replace(once, joints=once.joints | {f"{n}2": v for n, v in once.joints.items()})
    ((clean,), (track,)) = (measure_tracks([each], Robot())[0] for each in (once, twice))
    assert cut(track) == cut(clean)


@pytest.mark.parametrize(
    ("names", "given"),
    [
        ("s0=x s1=z s2=g s3=X s4=Z s5=G", "s5 s2"),
        ("s0=x s1=z s2=X s3=Z s4=g s5=G", "s4 s5"),
        ("s0=x s1=z s2=X s3=Z action:a2=g action:a5=G", "action:a2 action:a5"),
        ("a_1=x b_1=X a_2=z b_2=Z a_tool=g b_tool=G", "a_tool b_tool"),
        ("left_1=x left_2=z right_1=X right_2=Z action:a2=g action:a5=G", "action:a2 action:a5"),
        ("s0=x s1=z gripper_a=g s3=X s4=Z gripper_b=G", ""),
    ],
)
def test_two_grippers_that_start_shut_make_two_arms_and_grasp_on_closing(names, given):
    first = {"x": X, "z": Z, "g": starting_shut(0.4)}
    moves = first | {key.upper(): later(corners) for key, corners in first.items()}
    joints = {name: moves[key] for name, key in (each.split("=") for each in names.split())}
    one, other = tracks(joints, *given.split())
    assert strokes(one) == [("open", 0.8), ("close", 2.3), ("open", 6.3)]
    assert strokes(other) == [("open", 9.8), ("close", 11.3), ("open", 15.3)]
    assert (one.speed[100:].max() < 0.1, other.speed[:80].max() < 0.1) == (True, True)


def test_two_arms_that_grasp_together_stay_two():
    joints = {"s0": X, "s1": Z, "s2": GRIPPER, "s3": scaled(X, -1), "s4": Z, "s5": GRIPPER}
    assert [track.arm for track in tracks(joints, "s2", "s5")] == ["arm 1", "arm 2"]


def proposed(gripper, **starts):
    (rows,) = propose(TASK, [tracks({"x": X, "z": Z, "g": gripper}, "g", **starts)])
    return [pytest.approx(row.label.end_s, abs=0.25) for row in rows], [r.doubt for r in rows]


def test_a_gripper_that_stops_on_its_object_shows_which_end_is_shut():
    assert proposed(starting_shut(0.4)) == ([3.5, 7.5], ["", ""])


@pytest.mark.parametrize("gripper", [starting_shut(0), scaled(starting_shut(0.4), -255, 255)])
def test_a_gripper_that_may_start_shut_is_a_doubt_until_the_user_says(gripper):
    assert all("may start shut" in doubt for doubt in proposed(gripper)[1])
    assert proposed(gripper, g="closed") == ([3.5, 7.5], ["", ""])


def test_two_arms_are_in_doubt_only_if_the_task_would_fit_grippers_that_start_shut():
    def doubts(gripper):
        moves = X, Z, gripper, later(X), later(Z), later(gripper)
        both = tracks({f"s{n}": its for n, its in enumerate(moves)}, "s2", "s5")
        task = Task("t", "t", (*TASK.stages, Stage("b", "pick more"), Stage("c", "put that down")))
        return ["may start shut" in row.doubt for row in propose(task, [both])[0]]

    assert (doubts(starting_shut(0)), doubts(GRIPPER)) == ([True] * 4, [False] * 4)


def test_a_hand_that_only_half_opens_to_let_go_is_not_turned_round():
    gripper = [*GRIPPER[:4], (6.7, 0.6), (8, 0.6), (8.4, 0), (9, 0)]
    assert proposed(gripper)[0] == [3.5, 7.5]

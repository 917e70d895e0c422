import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.signals import Signals
from stageguard_ros.labelling.tracks import measure_tracks
from stageguard_ros.labelling.units import cut
from support.motions import PICK_AND_PLACE, tracks


def outline(track):
    return [(unit.action.value, pytest.approx(unit.start_s, abs=0.25)) for unit in cut(track)]


def test_pauses_and_turns_cut_an_arms_motion():
    ((track,),) = tracks({"x": [(0, 0), (1, 0), (3, 2), (5, 0), (7, 0), (8, -1)]})
    assert outline(track) == [("rest", 0), ("move", 1), ("move", 3), ("rest", 5), ("move", 7)]


@pytest.mark.parametrize("convert", [lambda v: v, lambda v: 255 - 255 * v, lambda v: 0.04 * v])
def test_a_gripper_is_understood_in_any_unit_and_direction(convert):
    gripper = [(time_s, convert(value)) for time_s, value in PICK_AND_PLACE["gripper"]]
    ((track,),) = tracks(PICK_AND_PLACE | {"gripper": [(t, 10 * v) for t, v in gripper]})
    strokes = [unit for unit in outline(track) if unit[0] in ("close", "open")]
    assert strokes == [("close", 2.3), ("open", 6.3)]
    units = cut(track)
    assert [unit.end_s for unit in units] == [*(unit.start_s for unit in units[1:]), 9]
    assert {unit.closed for unit in units if 3 < unit.start_s < 6} == {True}


def test_each_arm_has_its_own_units_and_an_idle_one_rests():
    busy = {f"right_{name}": corners for name, corners in PICK_AND_PLACE.items()}
    ((left, right),) = tracks({"left_x": [(0, 1)], "left_gripper": [(0, 1)]} | busy)
    assert (left.arm, outline(left), left.opening) == ("left arm", [("rest", 0)], None)
    assert ("close", 2.3) in outline(right)


def test_a_robot_file_says_which_joints_make_an_arm_and_a_gripper():
    joints = {"a": [(0, 0), (2, 2), (4, 2)], "b": [(0, 0), (2, 0), (4, 2)], "c": [(1, 0), (1.5, 1)]}
    arms, grippers = {"front": ["a"], "rear": ["b", "c"]}, {"c": {"open": 1, "closed": 0}}
    ((front, rear),) = tracks(joints, arms=arms, grippers=grippers)
    assert outline(front) == [("move", 0), ("rest", 2)]
    assert outline(rear) == [("rest", 0), ("open", 1), ("rest", 1.5), ("move", 2)]


def test_without_joints_visual_change_cuts_the_units():
    times = np.arange(60) / 10
    view = np.interp(times, [2, 4], [0, 200])[:, None] * np.ones(48)
    ((track,),) = measure_tracks([Signals(times, {}, view)], Robot())
    assert (track.arm, outline(track)) == ("view", [("rest", 0), ("move", 2), ("rest", 4)])
    with pytest.raises(StageGuardError, match="nothing moves"):
        measure_tracks([Signals(times, {}, 0 * view)], Robot())

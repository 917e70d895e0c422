import numpy as np
import pytest

from stageguard_ros.core.perception.lpu import LpuWindow
from support.scripted import SPEC


def play(arm, hand=None):
    """Push one step every 0.2 s, with the step's number as its frame."""
    window, views = LpuWindow(SPEC), []
    for step, values in enumerate(zip(arm, hand or [1.0] * len(arm), strict=True)):
        joints = np.array(values, np.float32)
        views.append(window.push(step * 0.2, SPEC.pose(joints, None), joints, step))
    return window, views


def test_a_unit_begins_when_motion_starts():
    assert play([0, 0, 0, 0.2, 0.4, 0.6])[1][-1].frames[0] == 2


def test_a_unit_begins_when_the_arm_turns_back():
    assert play([0, 0.2, 0.4, 0.6, 0.4, 0.2, 0])[1][-1].frames[0] == 3


def test_a_unit_begins_when_the_gripper_closes_even_part_way():
    arm = [0.2 * step for step in range(8)]
    assert play(arm, [1, 1, 1, 1, 1, 0.7, 0.7, 0.7])[1][-1].frames[0] == 4


def test_sensor_noise_is_not_motion():
    views = play(list(np.random.default_rng(0).normal(0, 0.005, 50)))[1]
    assert not any(view.moving for view in views)


def test_a_long_pause_forgets_nothing():
    views = play([0.2 * step for step in range(20)] + [3.8] * 500)[1]
    assert not views[-1].moving
    assert views[-1].frames[1:] == (14, 519)
    np.testing.assert_array_equal(views[30].joints, views[-1].joints)


def test_coming_to_rest_does_not_change_the_window():
    views = play([0.2 * step for step in range(20)] + [3.8] * 10)[1]
    assert (views[19].moving, views[-1].moving) == (True, False)
    assert views[19].frames[:-1] == views[-1].frames[:-1]
    np.testing.assert_array_equal(views[19].joints, views[-1].joints)


def test_joint_features_do_not_depend_on_speed_or_absolute_angle():
    slow, fast = play(list(np.linspace(0, 4, 41)))[1], play(list(np.linspace(10, 14, 11)))[1]
    assert slow[-1].joints == pytest.approx(fast[-1].joints, abs=1e-4)


def test_the_window_is_bounded():
    assert len(play([0.06 * step for step in range(1500)])[0]) <= 52

import numpy as np
import pytest

from stageguard_ros.core.labels import Label, Outcome, Truth
from stageguard_ros.core.robot import Robot
from stageguard_ros.learning.demonstrations import Demonstration, measure_inputs
from stageguard_ros.learning.examples import Examples
from support.scripted import PLAN

TIMES = np.arange(200) / 10
LABELS = [
    Label("pick", 0, 2, Outcome.FAILED),
    Label("pick", 2, 10),
    Label("place", 10, 15),
]


@pytest.fixture(scope="module")
def demonstration():
    """The arm rests from 3 s to 9 s. A frame's only feature is its time."""
    arm = TIMES - np.clip(TIMES - 3, 0, 6)
    joints = np.stack([arm, np.zeros(200)], axis=1).astype(np.float32)
    patches = TIMES.astype(np.float16).reshape(-1, 1, 1, 1, 1)
    thumbnails = np.zeros((200, 1, 16, 16, 3), np.uint8)
    return Demonstration(Truth(PLAN, LABELS), TIMES, joints, thumbnails, patches, thumbnails[0])


@pytest.fixture(scope="module")
def spec(demonstration):
    return measure_inputs([demonstration], ["top"], ["arm", "idle"], Robot())


@pytest.fixture(scope="module")
def pick(demonstration, spec):
    """For many examples: the frame's time, and the batch's columns for the question 'pick'."""
    batch = Examples([demonstration], spec, np.random.default_rng(0)).batch(4000)
    columns = {k: v[batch.asks == 0] for k, v in vars(batch).items() if v.shape == batch.asks.shape}
    return batch.patches[:, -1].ravel().astype(float).round(1), columns, batch.joints


def test_a_joint_that_never_moves_is_neither_magnified_nor_pinned(spec):
    arm, idle = spec.joints
    assert idle.scale == pytest.approx(arm.scale / 4)
    assert idle.high > arm.scale


def test_the_label_follows_the_frame_whatever_the_joints_say(pick):
    time_s, columns, joints = pick
    np.testing.assert_array_equal(columns["done"], time_s >= 10)
    moving_back = (joints[:, 0] < -0.5) & (columns["done_weight"] > 0)
    assert moving_back.sum() > 100
    assert np.abs(time_s[moving_back] - 10).min() > 0.75


def test_progress_stands_still_while_the_robot_does(pick):
    time_s, columns, _ = pick
    assert columns["progress"][(time_s > 3) & (time_s < 9)] == pytest.approx(0.5, abs=0.02)
    assert not columns["progress_weight"][time_s < 2].any()


def test_a_released_stage_is_not_taught(pick):
    time_s, columns, _ = pick
    assert columns["done_weight"][(time_s > 15) & (time_s < 16.4)].all()
    assert not columns["done_weight"][time_s > 16.6].any()

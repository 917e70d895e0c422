from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.plan.labels import Label, Outcome, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.robot import Gripper, Robot
from stageguard_ros.training.data.demonstrations import Demonstration, measure_inputs
from stageguard_ros.training.data.examples import NO_WORD, Examples
from stageguard_ros.training.data.explanation_targets import ExplanationTarget, ExplanationTargets
from stageguard_ros.training.data.targets import frame_targets
from support.scripted import PLAN

TIMES = np.arange(200) / 10
LABELS = [
    Label("pick", 0, 2, Outcome.FAILED),
    Label("pick", 2, 10),
    Label("place", 10, 15),
]


@pytest.fixture(scope="module", autouse=True)
def punctual_frames():
    """So that a frame tells which moment its labels are of."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"{Examples.__module__}._SLIPPED", 0)
        yield


@pytest.fixture(scope="module")
def demonstration():
    """The arm rests from 3 s to 9 s. A frame's only feature is its time."""
    arm = TIMES - np.clip(TIMES - 3, 0, 6)
    joints = np.stack([arm, np.zeros(200)], axis=1).astype(np.float32)
    patches = TIMES.astype(np.float16).reshape(-1, 1, 1, 1, 1)
    thumbnails = np.zeros((200, 1, 16, 16, 3), np.uint8)
    arrays = TIMES, joints, thumbnails, patches, thumbnails[0], patches[..., 0, :]
    effects, held = np.zeros((200, 1, 1, 2), np.uint8), np.zeros((1, 32, 32), bool)
    return Demonstration(
        Truth(PLAN, LABELS), *arrays, effects, np.array([True]), None, None, held, {}
    )


@pytest.fixture(scope="module")
def spec(demonstration):
    return measure_inputs([demonstration], ["top"], ["arm", "idle"], Robot())


@pytest.fixture(scope="module")
def pick(demonstration, spec):
    """For many examples: the frame's time, and the batch's columns for the question 'pick'."""
    batch = Examples([demonstration], spec, ExplanationTargets(), 0).batch(
        4000, np.random.default_rng(0)
    )
    asked = batch.asks == batch.instructions.index("pick")
    columns = {k: v[asked] for k, v in vars(batch).items() if np.shape(v) == asked.shape}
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


def test_a_mismatched_instruction_is_never_done(demonstration, spec):
    other = Task("other", "other", (Stage("a", "pick"), Stage("b", "stir")))
    stirring = replace(
        demonstration,
        truth=Truth(other, [Label("a", 0, 1), Label("b", 1, 2)]),
        patches=demonstration.patches + 100,
    )
    examples = Examples([demonstration, stirring], spec, ExplanationTargets(), 0)
    batch = examples.batch(500, np.random.default_rng(0))
    asked = np.array(batch.instructions)[batch.asks.astype(int)]
    stirs = batch.patches[:, -1].reshape(-1, 1) >= 100
    own = (asked == "pick") | (asked == np.where(stirs, "stir", "place"))
    assert {"stir", "place"} < set(asked[~own])
    assert ((~own).sum(axis=1) == 1).all()
    assert not batch.done[~own].any()
    assert batch.done_weight[~own].all()


def test_an_explanation_comes_with_its_own_moment_and_stage(demonstration, spec):
    items = (
        ExplanationTarget(0, 10.0, "pick", (1, 2, 0)),
        ExplanationTarget(0, 12.0, "place", (2, 0)),
    )
    examples = Examples([demonstration], spec, ExplanationTargets(items, (0, 70, 80)), 0)
    batch = examples.batch(400, np.random.default_rng(0))
    asked = [batch.instructions[int(ask)] for ask in batch.asks[:, 0]]
    times = batch.patches[:, -1].ravel().round()
    seen = {
        (asked[row], times[row], batch.done[row, 0], *words, *batch.tokens[row, :2])
        for row, words in enumerate(batch.words)
    }
    assert seen == {("pick", 10, True, 1, 2, 0, 70, 80), ("place", 12, False, 2, 0, NO_WORD, 80, 0)}


def test_a_stage_is_taught_as_done_just_before_its_label_and_no_earlier(demonstration, spec):
    early = replace(demonstration, times_s=TIMES + 0.05)
    done = frame_targets(early, early.poses(spec)).done[:, 0]
    assert early.times_s[done.argmax()] == pytest.approx(9.95)


def test_a_repeated_instruction_is_labelled_by_its_current_occurrence(demonstration, spec):
    task = Task("t", "t", tuple(Stage(name, "press", "end") for name in "abc"))
    truth = Truth(task, [Label("a", 0, 4), Label("b", 4, 10), Label("c", 10, 12)])
    examples = Examples(
        [replace(demonstration, truth=truth, effects=np.zeros((200, 1, 1, 3), np.uint8))],
        spec,
        ExplanationTargets(),
        0,
    )
    batch = examples.batch(2000, np.random.default_rng(0))
    taught = (batch.asks == batch.instructions.index("press")) & (batch.done_weight > 0)
    assert taught.sum(axis=1).max() == 1
    patches, done, weight, *_ = examples.frames.batch(2000, np.random.default_rng(0))
    for frames, labels in (
        (batch.patches[taught.any(axis=1), -1], batch.done[taught]),
        (patches, done[:, 0]),
    ):
        time_s = frames.ravel().astype(float).round(1)
        # Done for 1.5 s after each press, or for half of the next attempt if that is shorter.
        pressed = (
            ((time_s >= 4) & (time_s < 5.5)) | ((time_s >= 10) & (time_s < 11)) | (time_s >= 12)
        )
        np.testing.assert_array_equal(labels, pressed)
    assert weight.all()


def test_held_out_demonstrations_are_in_no_batch(demonstration, spec):
    held = replace(demonstration, patches=demonstration.patches + 100)
    items = (ExplanationTarget(0, 10.0, "pick", (1, 0)), ExplanationTarget(1, 10.0, "pick", (1, 0)))
    examples = Examples([held, demonstration], spec, ExplanationTargets(items, (0, 70)), 0)
    rng, rest = np.random.default_rng(0), examples.only([1])
    assert max(rest.batch(200, rng).patches.max(), rest.frames.batch(200, rng)[0].max()) < 100
    assert (
        min(examples.batch(200, rng).patches.max(), examples.frames.batch(200, rng)[0].max()) > 100
    )


def picks_in(demonstration, spec):
    batch = Examples([demonstration], spec, ExplanationTargets(), 0).batch(
        1500, np.random.default_rng(0)
    )
    done = batch.done[batch.asks == batch.instructions.index("pick")]
    return batch.patches[:, -1].ravel().astype(float).round(1), done > 0, batch.joints


def test_a_slipped_frame_disagrees_with_its_label_only_near_a_transition(
    demonstration, spec, monkeypatch
):
    monkeypatch.setattr(f"{Examples.__module__}._SLIPPED", 1)
    time_s, done, _ = picks_in(demonstration, spec)
    assert 0 < np.abs(time_s[done != (time_s >= 10)] - 10).max() < 0.5


def test_an_open_gripper_holds_nothing_whatever_the_frame_shows(demonstration):
    joints = demonstration.joints.copy()
    joints[:, 1] = np.where((TIMES > 9) & (TIMES < 15), 0.4, 1.0)
    stages = Stage("pick", "pick", ends_with="grasp"), Stage("place", "place", ends_with="release")
    gripping = replace(demonstration, joints=joints, truth=Truth(Task("t", "t", stages), LABELS))
    robot = Robot(grippers={"hand": Gripper(1.0, 0.0)})
    spec = measure_inputs([gripping], ["top"], ["arm", "hand"], robot)
    time_s, done, joints = picks_in(gripping, spec)
    carried, is_open = (time_s > 10) & (time_s < 13.5), joints[:, -1] > 0.4
    assert done[carried & ~is_open].all()
    assert done[carried & is_open].mean() < 0.4

"""Failures are made from a drawn success: a red and then a green block go to their own places."""

from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.training.data.counterfactuals import DONE, KEPT, UNDONE, UNKNOWN, Splicer
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.flukes import without_flukes
from stageguard_ros.training.data.frames import Frames, instructions_of
from stageguard_ros.training.data.held_objects import HeldObjectSplicer
from stageguard_ros.training.data.targets import frame_targets

RED, GREEN = (200, 30, 30), (30, 200, 30)
STAGES = [
    Stage(f"{verb}_{colour}", text.format(colour))
    for colour in ("red", "green")
    for verb, text in (("pick", "pick up the {} block"), ("place", "put the {} block on the mat"))
]
TIMES = np.arange(100) / 5
LABELS = [Label(stage.name, 4 * n, 4 * n + 4) for n, stage in enumerate(STAGES)]
TRUTH = Truth(Task("blocks", "blocks", tuple(STAGES)), LABELS)
HOME, GOAL = np.s_[120:135, 20:35], np.s_[120:135, 110:125]


def scene(time_s, red_goal_shows=True):
    image = np.full((160, 160, 3), 120, np.uint8)
    is_placed = time_s >= 8
    stripes = np.arange(40)[:, None] // 2 % 2 * 60  # A basket, which the block may nudge.
    image[50:80, 110 + is_placed : 150 + is_placed] = 150 + stripes
    if time_s < 4 or (is_placed and red_goal_shows):
        image[GOAL if is_placed else HOME] = RED
    if not 12 <= time_s < 16:
        image[np.s_[90:105, 60:75] if time_s < 12 else np.s_[140:155, 60:75]] = GREEN
    arm = int(time_s * 35) % 140
    image[:30, arm : arm + 20] = 240
    return image


def spliced(splicer, moment):
    rng = np.random.default_rng(0)
    return [splicer.splice(moment, rng) for _ in range(120)]


def shows(image, colour):
    return (np.abs(image.astype(int) - colour).max(axis=-1) < 20).sum() > 60


@pytest.fixture(scope="module")
def splicer():
    return Splicer(np.stack([scene(time_s) for time_s in TIMES]), TRUTH, TIMES)


def test_a_stage_is_undone_exactly_where_its_object_is_put_back_or_taken_away(splicer):
    made = spliced(splicer, 95)
    for image, effects in made:
        elsewhere = image.copy()
        elsewhere[GOAL] = 0
        is_intact = shows(image[GOAL], RED) and not shows(elsewhere, RED)
        if is_intact:
            assert effects[1] == KEPT
        assert effects[1] == UNDONE or shows(image[GOAL], RED)
    assert {tuple(effects[1::2]) for _, effects in made} == {
        (red, green) for red in (KEPT, UNDONE) for green in (KEPT, UNDONE)
    }
    assert any(shows(image[HOME], RED) and not shows(image[GOAL], RED) for image, _ in made)


def test_the_arm_is_no_part_of_any_change(splicer):
    for image, _ in spliced(splicer, 95):
        np.testing.assert_array_equal(image[:20], scene(TIMES[95])[:20])


def test_a_later_object_is_moved_early_and_the_present_stage_keeps_its_label(splicer):
    moved = [e for image, e in spliced(splicer, 25) if not shows(image[90:105, 60:75], GREEN)]
    assert any(effects[0] == effects[2] == KEPT for effects in moved)


def test_an_object_that_is_brought_forward_whole_is_already_done(splicer):
    made = spliced(splicer, 2)
    is_done = [effects[1] == DONE for _, effects in made]
    assert is_done == [shows(each[GOAL], RED) and not shows(each[HOME], RED) for each, _ in made]
    assert any(is_done)
    assert all(effects[0] == KEPT for _, effects in made)


def test_a_basket_that_was_only_nudged_is_no_evidence_of_what_is_in_it():
    video = np.stack([scene(time_s, red_goal_shows=False) for time_s in TIMES])
    undone = [image for image, e in spliced(Splicer(video, TRUTH, TIMES), 95) if e[1] == UNDONE]
    assert undone
    assert all(shows(image, RED) for image in undone)


@pytest.fixture(scope="module")
def wrist_video():
    table = np.random.default_rng(0).integers(60, 180, (20, 130, 1), np.uint8)
    table = np.kron(table, np.ones((8, 8, 3), np.uint8))
    video = np.stack([table[:, 7 * n : 7 * n + 160] for n in range(len(TIMES))])
    video[(TIMES >= 4) & (TIMES < 8), 120:, 100:130] = RED
    return video


def test_a_moving_camera_has_no_fixed_regions(wrist_video):
    splicer = Splicer(wrist_video, TRUTH, TIMES)
    assert not splicer.is_fixed
    for image, effects in spliced(splicer, 25):
        assert np.array_equal(image, wrist_video[25])
        assert not effects.any()


@pytest.mark.parametrize("moment", [5, 28])
def test_a_wrist_cameras_label_follows_the_object_in_the_hand(wrist_video, moment):
    made = spliced(HeldObjectSplicer(wrist_video, TRUTH, TIMES, sole=True), moment)
    done = [e[0] == DONE or (e[0] == KEPT and moment == 28) for _, e in made]
    assert done == [shows(image[120:, 100:130], RED) for image, _ in made]
    assert 0 < sum(done) < len(done)


def drawn_frames(wrist_video, is_fixed=False, unlabelled=0):
    """The time of each example's patches, as [example, row, column], and its labels of red."""
    held = HeldObjectSplicer(wrist_video, TRUTH, TIMES, sole=True).held[None]
    run = replace(
        Demonstration(TRUTH, TIMES, *[None] * 11),
        patches=np.broadcast_to(TIMES.reshape(-1, 1, 1, 1, 1), (len(TIMES), 1, 1, 64, 1)),
        effects=np.zeros((len(TIMES), 1, 1, 4), np.uint8),
        fixed_cameras=np.array([is_fixed]),
        held=held,
    )
    runs = [run, *[replace(run, held=np.zeros_like(held))] * unlabelled]
    targets = [frame_targets(each, TIMES[:, None]) for each in runs]
    frames = Frames(runs, targets, instructions_of(runs))
    patches, done, weight, *_ = frames.batch(1500, np.random.default_rng(0))
    return patches.reshape(-1, 8, 8), done, weight


@pytest.mark.parametrize("unlabelled", [0, 5])
def test_a_wrist_cameras_background_changes_and_the_label_follows_the_hand(wrist_video, unlabelled):
    times, done, weight = drawn_frames(wrist_video, unlabelled=unlabelled)
    hand, corner = times[:, 7, 5], times[:, 0, 0]
    assert (times[:, 6:, 5:7] == hand[:, None, None]).all()
    is_held, is_empty = (corner != hand) & (hand > 4) & (hand < 8), (corner != hand) & (hand < 4)
    assert np.ptp(corner[is_held]) > 15
    assert np.unique(done[is_held, :2], axis=0).tolist() == [[1, 0]]
    assert np.unique(done[is_empty, :2], axis=0).tolist() == [[0, 0]]
    assert ((corner[is_empty] > 3.9) & (corner[is_empty] < 8)).all()
    assert not weight[is_held | is_empty, 2:].any()  # The other block may be anywhere.


def test_what_was_just_let_go_keeps_the_way_to_the_middle_and_its_label(wrist_video):
    times, done, _ = drawn_frames(wrist_video)
    hand = times[:, 7, 5]
    is_varied = (times[:, 0, 0] != hand) & (hand >= 8) & (hand < 9.2)
    assert (times[is_varied, 3:, 3:7] == hand[is_varied, None, None]).all()
    assert np.unique(done[is_varied, 1]).tolist() == [1]


def test_with_a_fixed_camera_no_background_changes(wrist_video):
    times, _, _ = drawn_frames(wrist_video, is_fixed=True)
    assert not np.ptp(times, axis=(1, 2)).any()


def test_something_knocked_over_in_one_demonstration_proves_nothing():
    def demonstration(knocks):
        video = np.stack([scene(time_s) for time_s in TIMES])
        video[: 20 if knocks else None, 60:80, 20:40] = (20, 20, 220)
        changed, images = Splicer(video, TRUTH, TIMES).summary()
        effects = np.full((len(TIMES), 1, 1, 4), UNDONE, np.uint8)
        rest = {"effects": effects, "changed": changed[None], "before_and_after": images[None]}
        return replace(Demonstration(TRUTH, TIMES, *[None] * 11), **rest)

    tidy = demonstration(False)
    clumsy, *others = without_flukes([demonstration(True), tidy, replace(tidy), replace(tidy)])
    assert clumsy.effects[-1].ravel().tolist() == [UNKNOWN, UNKNOWN, UNDONE, UNDONE]
    assert all((each.effects == UNDONE).all() for each in others)

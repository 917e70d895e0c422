import h5py
import numpy as np
import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import NO_OVERRIDES, Orientation, Overrides
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Frame
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.selection import select_all
from support import datasets
from support.scripted import ns

FRAMES = datasets.numbered_frames(3, 4)[:, :, :48]
ROBOMIMIC = {"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 25}}
ISAAC_LAB = {"env_name": "Stack", "type": 2, "sim_args": {"dt": 0.01, "decimation": 2}}


def episode_of(path, overrides=NO_OVERRIDES):
    return find_episodes([path], "", overrides).entries[0].episode


def read(episode):
    return list(episode.samples(select_all(episode.streams(), Robot())))


def frames_of(episode):
    return [sample for sample in read(episode) if isinstance(sample, Frame)]


def pixels_of(episode):
    return np.array([frame.load() for frame in frames_of(episode)])


@pytest.mark.parametrize(("env_args", "last_s"), [(ROBOMIMIC, 0.12), (ISAAC_LAB, 0.06)])
def test_robomimic_and_isaac_lab_are_upright_and_at_their_own_rate(tmp_path, env_args, last_s):
    path = datasets.write_demos(tmp_path / "a.hdf5", {"cam": FRAMES}, env_args, compression="gzip")
    episode = episode_of(path)
    np.testing.assert_array_equal(pixels_of(episode), FRAMES)
    assert (frames_of(episode)[-1].stamp_ns, episode.warnings) == (ns(last_s), [])


@pytest.mark.parametrize(
    "env_args",
    [{"type": 2}, {"type": 1, "env_kwargs": None}, {"sim_args": {"dt": 0, "decimation": 4}}],
)
def test_a_rate_that_is_not_stated_is_an_announced_guess(tmp_path, env_args):
    path = datasets.write_demos(tmp_path / "a.hdf5", {"cam": FRAMES}, env_args)
    guessed, told = episode_of(path), episode_of(path, Overrides(rate_hz=5))
    assert [frames_of(each)[-1].stamp_ns for each in (guessed, told)] == [ns(0.15), ns(0.6)]
    (warning,) = guessed.warnings
    assert ("20 Hz is a guess" in warning, "rate_hz" in warning, told.warnings) == (True, True, [])


@pytest.mark.parametrize(("camera", "rows"), [("agentview_rgb", -1), ("cam", 1)])
def test_an_orientation_that_is_not_stated_is_an_announced_guess(tmp_path, camera, rows):
    """LIBERO's demonstrations lose their attributes when they are rendered again."""
    path = datasets.write_demos(tmp_path / "a.hdf5", {camera: FRAMES[:, ::rows]})
    guessed = episode_of(path, Overrides(rate_hz=20))
    np.testing.assert_array_equal(pixels_of(guessed), FRAMES)
    (warning,) = guessed.warnings
    assert "recordings: {orientation:" in warning

    told = episode_of(path, Overrides({camera: Orientation.flip_horizontal}, rate_hz=20))
    np.testing.assert_array_equal(pixels_of(told), FRAMES[:, ::rows, ::-1])
    assert told.warnings == []


@pytest.mark.parametrize("form", ["raw", "padded", "strings", "ragged"])
def test_aloha_files_are_one_episode_each_in_true_colours(tmp_path, form):
    episode = episode_of(datasets.write_aloha(tmp_path / "episode_7.hdf5", FRAMES, form))
    *_, joints, frame = read(episode)
    assert (episode.id, frame.camera, frame.stamp_ns) == ("episode_7", "cam_high", ns(0.06))
    assert (joints.names[0], joints.names[13]) == ("left_waist", "right_gripper")
    assert ([*joints.positions], joints.efforts) == ([3] * 14, [9] * 14)
    assert np.abs(frame.load().astype(int) - FRAMES[3]).mean() < 2
    assert ["swap_red_blue" in each for each in episode.warnings] == [False] + [True] * (
        form != "raw"
    )


def test_a_robot_file_can_say_that_alohas_jpegs_are_in_true_colours(tmp_path):
    path = datasets.write_aloha(tmp_path / "a.hdf5", FRAMES[..., ::-1], "padded")
    episode = episode_of(path, Overrides(rate_hz=30, swap_red_blue=False))
    assert np.abs(pixels_of(episode).astype(int) - FRAMES).mean() < 2
    assert episode.warnings == []


@pytest.mark.parametrize(
    "stored",
    [
        FRAMES.transpose(0, 3, 1, 2),
        np.concatenate([FRAMES, FRAMES[..., :1]], -1),
        FRAMES.astype(np.float32),
        (FRAMES / 255).astype(np.float16).transpose(0, 3, 1, 2),
        np.array([datasets.encode(pixels, "PNG") for pixels in FRAMES]),
    ],
    ids=["channels first", "RGBA", "floats to 255", "floats to 1", "PNG"],
)
def test_images_in_other_forms_and_nested_groups_read_the_same(tmp_path, stored):
    episode = episode_of(datasets.write_demos(tmp_path / "a.h5", {"rgb/cam": stored}, ISAAC_LAB))
    np.testing.assert_array_equal(pixels_of(episode), FRAMES)
    assert episode.warnings == []


def test_normalised_images_are_read_with_a_warning(tmp_path):
    path = datasets.write_demos(tmp_path / "a.h5", {"cam": FRAMES / 127.5 - 1}, ISAAC_LAB)
    np.testing.assert_array_equal(pixels_of(episode := episode_of(path)), FRAMES)
    assert "normalised" in episode.warnings[0]


def test_depth_masks_and_matrices_are_no_cameras(tmp_path):
    arrays = {
        "grey": FRAMES[..., 0],
        "agentview_depth": FRAMES[..., :1],
        "range": np.ones((4, 32, 32, 1), np.float32),
        "range_mm": np.ones((4, 32, 32), np.uint16),
        "table_cam_normals": np.ones((4, 32, 32, 3), np.float32),
        "agentview_segmentation": FRAMES[..., :1],
        "poses": np.ones((4, 2, 4, 4)),
        "flags": np.ones((4, 40), np.uint8),
    }
    episode = episode_of(datasets.write_demos(tmp_path / "a.h5", arrays, ROBOMIMIC))
    np.testing.assert_array_equal(pixels_of(episode), FRAMES[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ("weights/layer", "holds weights, but neither"),
        ("data/demo_0/states", "has no data/demo_0/obs"),
    ],
)
def test_another_layout_is_not_called_damage(tmp_path, array, cause):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file[array] = np.zeros((4, 4))
    with pytest.raises(StageGuardError, match=cause) as error:
        read(episode_of(tmp_path / "a.h5"))
    assert "damaged" not in str(error.value)


def test_a_missing_compression_plugin_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"compression": 32001, "allow_unknown_filter": True}
        file.create_dataset("observations/images/top", FRAMES.shape, "u1", **options)
    with pytest.raises(StageGuardError, match="filter 32001, which is not installed"):
        read(episode_of(tmp_path / "a.h5"))


@pytest.mark.parametrize(
    ("joints", "others"),
    [
        (("robot0_gripper_qpos", "robot0_joint_pos"), ("object", "robot0_joint_vel")),
        (("gripper_pos", "joint_pos"), ("cube_positions", "joint_vel")),
    ],
)
def test_a_simulators_object_poses_and_velocities_are_no_joints(tmp_path, joints, others):
    arrays = {"cam": FRAMES, **dict.fromkeys((*joints, *others), np.zeros((4, 2)))}
    streams = episode_of(datasets.write_demos(tmp_path / "a.h5", arrays, ROBOMIMIC)).streams()
    assert select_all(streams, Robot()).joints == joints

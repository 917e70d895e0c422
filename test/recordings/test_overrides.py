import json

import numpy as np
import pytest

from stageguard_ros import api
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.overrides import Orientation, Overrides
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.intake import decode
from support import bags, datasets, example, rewrites

TYPED = """
recordings:
  orientation: {wrist: Rotate_180, "*": flip_vertical}
  rate_hz: 29.97
  grouping: [front, wrist]
  swap_red_blue: no
"""
OVERRIDES = Overrides(
    {"wrist": Orientation.rotate_180, "*": Orientation.flip_vertical},
    29.97,
    ("front", "wrist"),
    False,
)


def test_the_keys_are_read_and_stored_as_version_2(tmp_path):
    (tmp_path / "robot.yaml").write_text(TYPED)
    robot = load_robot(tmp_path / "robot.yaml")
    stored = json.loads(json.dumps(robot.to_dict()))
    assert (robot.recordings, stored["version"], Robot.from_dict(stored)) == (OVERRIDES, 2, robot)


def test_a_robot_without_them_is_stored_as_the_release_did():
    assert Robot(cameras={"top": CameraSource("/top")}).to_dict() == {
        "version": 1,
        "cameras": {"top": {"topic": "/top", "column": ""}},
        **{key: {} for key in ("joints", "grippers", "arms")},
        **{key: [] for key in ("joint_topics", "joint_columns")},
    }


@pytest.mark.parametrize("key", Overrides.__dataclass_fields__)
@pytest.mark.parametrize(
    "value", ["sideways", -1, float("nan"), [], [["a"]], {"a": {}}, ["a", "a"]]
)
def test_a_wrong_value_is_refused_by_its_key(key, value):
    with pytest.raises(StageGuardError, match=f"'{key}' in 'recordings'"):
        Robot.from_dict({"recordings": {key: value}})


def test_each_camera_may_have_its_own_orientation_and_a_misspelt_one_is_named(tmp_path, caplog):
    for name in ("front", "wrist"):
        datasets.write_video(tmp_path / f"{name}.mp4", datasets.numbered_frames(0, 2))
    streams = find_episodes([tmp_path], "", OVERRIDES).entries[0].episode.streams()
    assert ([s.orientation for s in streams], caplog.text) == (["flip_vertical", "rotate_180"], "")
    find_episodes([tmp_path], "", Overrides({"wirst": Orientation.rotate_180}))
    assert "names wirst, but the cameras are front, wrist" in caplog.text


def test_a_bundle_inherits_none_of_them(tmp_path):
    path = datasets.write_video(tmp_path / "a.mp4", datasets.numbered_frames(0, 2))
    robot = Robot(recordings=OVERRIDES)
    for kept in (Rig.of(find_episodes([path]).entries[0], robot).robot, robot.over(robot)):
        assert kept == Robot()


@pytest.fixture
def misdescribed(tmp_path):
    """Half a second at LIBERO's 20 Hz, whose attribute is wrong, and the file that corrects it."""
    frames = datasets.numbered_frames(2, 11)
    path = datasets.write_libero(tmp_path / "a.hdf5", frames, frames, np.zeros((11, 8)), "opengl")
    (tmp_path / "robot.yaml").write_text(
        "cameras: {front: {column: agentview_rgb}, wrist: {column: eye_in_hand_rgb}}\n"
        "recordings: {orientation: as_stored, rate_hz: 10}"
    )
    return path, tmp_path / "robot.yaml", frames[:, ::-1]


def test_the_python_api_obeys_them(misdescribed):
    path, robot, stored = misdescribed
    with api.StageMonitor.load(robot=robot) as monitor:
        *_, last = monitor.read(path)
    assert last.time_s == 1.0
    np.testing.assert_array_equal(last.images["front"], stored[10])


def test_a_stored_audit_is_not_reused_once_they_change(cli, tmp_path):
    def column(topic, read):
        return np.stack([read(m) for name, _, m in bags.example_messages(0.6) if name == topic])

    cameras = (column(topic, decode)[:5] for topic in rewrites.CAMERAS)
    datasets.write_libero(tmp_path / "a.h5", *cameras, column(example.JOINTS, lambda m: m.position))
    ends_s = []
    for rate_hz in (5, 2.5):
        (tmp_path / "robot.yaml").write_text(f"recordings: {{rate_hz: {rate_hz}}}")
        flags = ("--robot", "robot.yaml", "--out", "out", "--workers", 1, "--no-explain", "--json")
        ends_s.append(cli("audit", "a.h5", *flags).json["episodes"][0]["runs"][0]["end"])
    assert ends_s == [0.8, 1.6]


@pytest.mark.parametrize("command", ["train", "distill", "eval", "qa build", "compare"])
def test_commands_that_pair_recordings_with_labels_or_policies_obey_them(cli, tmp_path, command):
    for name in ("old/front", "old/wrist", "new/front", "new/wrist"):
        datasets.write_video(tmp_path / f"{name}.mp4", datasets.numbered_frames(0, 2))
    (tmp_path / "robot.yaml").write_text("recordings: {grouping: files}")
    labelled = ("--task", example.TASK, "--labels", example.LABELS)
    more = ("new",) if command == "compare" else labelled
    flags = ("--robot", "robot.yaml", "--episodes", "absent", "--out", "out")
    assert "they run from front to wrist" in cli(*command.split(), "old", *more, *flags).err

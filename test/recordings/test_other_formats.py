from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.qa.records import read_records
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.recordings.selection import select_all
from support import bags, datasets, example
from support.scripted import ns


def read(entry):
    return list(entry.episode.samples(select_all(entry.episode.streams(), Robot())))


@pytest.mark.parametrize("convention", ["opengl", "opencv"])
def test_libero_frames_come_upright_at_20_hz(tmp_path, convention):
    frames, joints = datasets.numbered_frames(1, 4), np.ones((4, 8))
    path = datasets.write_libero(
        tmp_path / "a.hdf5", frames, frames, joints, convention, (0, 2, 10)
    )
    entries = find_episodes([path]).entries
    assert [entry.id for entry in entries] == [0, 2, 10]
    *_, fingers, arm, front, wrist = read(entries[2])
    assert (fingers.names[0], arm.names[6]) == ("panda_finger_joint1", "panda_joint7")
    assert (front.camera, wrist.camera, front.stamp_ns) == (
        "agentview_rgb",
        "eye_in_hand_rgb",
        ns(0.15),
    )
    np.testing.assert_array_equal(front.load(), frames[3])


@pytest.mark.parametrize(
    ("lengths", "episodes"),
    [
        ({"cam_high": 8, "cam_wrist": 8}, {"day": 2}),
        ({"cam0": 8, "cam1": 8}, {"day": 2}),
        ({"run1": 8, "run2": 8}, {"run1": 1, "run2": 1}),
        ({"monday": 8, "tuesday": 14}, {"monday": 1, "tuesday": 1}),
    ],
)
def test_videos_in_a_folder_are_views_of_one_run_or_separate_runs(tmp_path, lengths, episodes):
    for name, length in lengths.items():
        datasets.write_video(tmp_path / "day" / f"{name}.mp4", datasets.numbered_frames(0, length))
    entries = find_episodes([tmp_path]).entries
    assert {entry.id: len({frame.camera for frame in read(entry)}) for entry in entries} == episodes
    last = read(entries[0])[-1]
    assert (last.stamp_ns, datasets.read_numbers(last.load())) == (ns(0.7), (0, 7))


def test_real_videos_of_three_cameras_load(data):
    entries = find_episodes([data / "clear_table"]).entries
    assert [entry.id for entry in entries] == ["episode_001", "episode_002"]
    episode = entries[0].episode
    frames = episode.samples(select_all(episode.streams(), Robot()))
    assert sum(1 for _ in frames) == sum(stream.count for stream in episode.streams()) > 3000


def test_what_cannot_be_listed_does_not_hide_its_neighbours(tmp_path):
    (tmp_path / "a.hdf5").write_text("no")
    datasets.write_info(tmp_path / "b", codebase_version="v1.6")
    next(bags.write_ros2(tmp_path / "c", bags.example_messages(0.1)).glob("*.mcap")).unlink()
    datasets.write_video(tmp_path / "d.mp4", datasets.numbered_frames(0, 3))
    *bad, good = find_episodes([tmp_path]).entries
    assert len(read(good)) == 3
    for entry, cause in zip(bad, ("no HDF5 file", "v1.6", "lost its data"), strict=True):
        with pytest.raises(StageGuardError, match=cause):
            read(entry)


def test_a_missing_part_of_a_split_bag_is_named(tmp_path):
    metadata = bags.write_ros2(tmp_path / "run", bags.example_messages(0.1)) / "metadata.yaml"
    text = metadata.read_text().replace(
        "relative_file_paths:\n", "relative_file_paths:\n  - run_1.mcap\n"
    )
    metadata.write_text(text)
    (entry,) = find_episodes([tmp_path]).entries
    assert read(entry)
    assert entry.episode.warnings == ["metadata.yaml lists parts that are missing: run_1.mcap"]


def test_a_lone_videos_camera_is_not_named_after_the_file_but_views_are(tmp_path):
    for name in ("a07", "a11", "run/cam_high", "run/cam_wrist"):
        datasets.write_video(tmp_path / f"{name}.mp4", datasets.numbered_frames(0, 3))
    first, second, views = find_episodes([tmp_path]).entries
    rig = Rig.of(first, Robot())
    assert (rig.cameras, rig.robot) == (("camera",), Robot())
    assert Rig.of(views, Robot()).cameras == ("cam_high", "cam_wrist")

    named = Robot(cameras={"a07": CameraSource(column="a07")})
    older_bundle, with_robot_file = Rig(("a07",), (), named, Robot()), Rig.of(first, named)
    for its, camera in ((rig, "camera"), (older_bundle, "a07"), (with_robot_file, "a07")):
        for entry in (first, second):
            assert [frame.camera for frame in its.samples(entry.episode)] == [camera] * 3


@pytest.mark.parametrize(("asked", "learned"), [("camera", "a07"), ("a07", "camera")])
def test_questions_on_lone_videos_fit_a_student_that_names_the_camera_otherwise(asked, learned):
    record = read_records(example.ROOT / "test" / "released" / "qa.jsonl")[0]
    (view,) = replace(record, camera_widths={asked: 8}).views(Image.new("RGB", (8, 4)), [learned])
    assert view.shape == (4, 8, 3)

from functools import cache

import pytest

from stageguard_ros.core.overrides import Overrides
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.selection import select_for
from support import datasets


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lengths")
    return cache(
        lambda frames: datasets.write_video(
            folder / f"{frames}.mp4", datasets.numbered_frames(0, frames)
        ).read_bytes()
    )


@pytest.fixture
def group(tmp_path, video):
    """Takes names such as `run1_front`, or `run1_front:12` for one of 12 frames and not 4."""

    def run(names, grouping=""):
        for name, _, frames in (each.partition(":") for each in names.split()):
            path = tmp_path / "day" / f"{name}.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(video(int(frames or 4)))
        entries = find_episodes([tmp_path / "day"], "", Overrides(grouping=grouping)).entries
        assert len({entry.path for entry in entries}) == len(entries)
        runs = [f"{entry.id}={'+'.join(entry.episode.videos)}" for entry in entries]
        return " ".join(runs), {warning for e in entries for warning in e.episode.warnings}

    return run


def apart(names):
    stems = (name.partition(":")[0] for name in names.split())
    return " ".join(f"{stem}={stem}" for stem in stems)


@pytest.mark.parametrize(
    "names",
    [
        "episode_0_cam_high episode_1_cam_high episode_2_cam_high",
        "cam0_run3 cam0_run4",
        "cam0_1 cam0_2",
        "cam_high_0 cam_high_1",
        "wrist_cam_1 wrist_cam_2",
        "camera_001 camera_002",
        "agentview_0 agentview_1",
        "review1 review2",
        "cam_2025-3-1_10-15-00 cam_2025-3-1_10-17-30",
        "20250301T101500_frontCam 20250301T101730_frontCam",
        "episode_0_success episode_1_failure",
        "run1_front run2_wrist",
        "cam_1 cam_2:25",
        "push_left push_right:25",
        "a07 a11:12 b01",
    ],
)
def test_runs_stay_apart_however_their_names_are_built(group, names):
    assert group(names) == (apart(names), set())


@pytest.mark.parametrize(
    ("names", "runs"),
    [
        ("front top wrist", "day=front+top+wrist"),
        ("video_front video_wrist", "day=video_front+video_wrist"),
        ("ep3_front ep3_wrist", "day=front+wrist"),
        ("run_1/cam0 run_1/cam1 run_2/cam0 run_2/cam1", "run_1=cam0+cam1 run_2=cam0+cam1"),
        (
            "episode_0_cam_high episode_0_cam_low episode_1_cam_high episode_1_cam_low",
            "episode_0=cam_high+cam_low episode_1=cam_high+cam_low",
        ),
        ("cam0_run3 cam0_run4 cam1_run3 cam1_run4", "run3=cam0+cam1 run4=cam0+cam1"),
        ("front_0 front_1 wrist_0 wrist_1", "0=front+wrist 1=front+wrist"),
        ("mon_side mon_top tue_side tue_top", "mon=side+top tue=side+top"),
        (
            "3-1_1015-agentview 3-1_1015-eye_in_hand 3-1_1020-agentview 3-1_1020-eye_in_hand",
            "3-1_1015=agentview+eye_in_hand 3-1_1020=agentview+eye_in_hand",
        ),
        ("front/ep0 front/ep1 wrist/ep0 wrist/ep1", "ep0=front+wrist ep1=front+wrist"),
        ("cam0/1 cam0/2 cam1/1 cam1/2", "1=cam0+cam1 2=cam0+cam1"),
        ("top/top_1 top/top_2 wrist/wrist_1 wrist/wrist_2", "1=top+wrist 2=top+wrist"),
        ("a/front/rgb a/wrist/rgb b/front/rgb b/wrist/rgb", "a=front+wrist b=front+wrist"),
        ("r1_front r1_wrist r2_front", "r1=front+wrist r2_front=r2_front"),
        ("old/ep0 new/ep0", "new/ep0.mp4=ep0 old/ep0.mp4=ep0"),
    ],
)
def test_cameras_are_joined_run_by_run(group, names, runs):
    assert group(names) == (runs, set())


@pytest.mark.parametrize(
    ("names", "runs"),
    [
        ("left right", "day=left+right"),
        ("cam0 cam1", "day=cam0+cam1"),
        ("front:20 wrist:25", "day=front+wrist"),
        ("front tactile wrist", "day=front+tactile+wrist"),
        ("take_1/alpha take_1/beta", "take_1=alpha+beta"),
        ("ep0_alpha ep0_beta ep1_alpha ep1_beta", "ep0=alpha+beta ep1=alpha+beta"),
        ("alpha_0 alpha_1:12 beta_0 beta_1:12", "0=alpha+beta 1=alpha+beta"),
        ("ep0_8412 ep0_9377 ep1_8412:12 ep1_9377:12", "ep0=8412+9377 ep1=8412+9377"),
        ("ok/vorne ok/hinten bad/vorne bad/hinten", "bad=hinten+vorne ok=hinten+vorne"),
        (
            "a/ext_1 a/ext_2 a/wrist b/ext_1 b/ext_2 b/wrist",
            "a=ext_1+ext_2+wrist b=ext_1+ext_2+wrist",
        ),
        ("monday tuesday", None),
        ("front wrist:25", None),
        ("cam0 cam1:9", None),
        ("failure_0 failure_1 success_0 success_1", None),
        ("front_101500 wrist_101501", None),
    ],
)
def test_a_doubtful_grouping_is_announced_with_the_key_that_settles_it(group, names, runs):
    found, (warning,) = group(names)
    assert (found, "recordings: {grouping:" in warning) == (runs or apart(names), True)


@pytest.mark.parametrize(
    ("names", "grouping", "runs"),
    [
        ("front wrist", "files", "front=front wrist=wrist"),
        ("a/monday a/tuesday:25 b/only", "folder", "a=monday+tuesday b=only"),
        ("x_0 x_1 y_0 y_1:12", ("x", "y"), "0=x+y 1=x+y"),
        ("run0_0 run0_1 run1_0 run1_1", ("0", "1"), "run0=0+1 run1=0+1"),
        ("1_arm 1_arm_tip 2_arm 2_arm_tip", ("arm", "arm_tip"), "1=arm+arm_tip 2=arm+arm_tip"),
        ("old/ep0 old/ep1 new/ep0 new/ep1", ("old", "new"), "ep0=new+old ep1=new+old"),
    ],
)
def test_a_robot_file_settles_the_grouping(group, names, grouping, runs):
    assert group(names, grouping) == (runs, set())


def test_listed_cameras_that_no_name_has_are_pointed_out(group):
    runs, (warning,) = group("1_front 1_wrist", ("frnt", "wrst"))
    assert (runs, "frnt, wrst" in warning) == (apart("1_front 1_wrist"), True)


def test_a_camera_is_still_found_by_the_whole_name_of_its_file(group, tmp_path):
    group("ep3_front ep3_wrist")
    streams = find_episodes([tmp_path / "day"]).entries[0].episode.streams()
    older = Robot({name: CameraSource(column=name) for name in ("ep3_wrist", "ep3_front")})
    found = select_for([*older.cameras], [], streams, Robot(), older).cameras
    assert found == {"ep3_wrist": "wrist", "ep3_front": "front"}

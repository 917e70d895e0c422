import json

import numpy as np
import pytest

from stageguard_ros.core.overrides import NO_OVERRIDES, Orientation, Overrides
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.labels.annotations import keyframe_spans
from stageguard_ros.recordings.selection import select_all
from support import datasets
from support.scripted import ns

UPRIGHT = datasets.numbered_frames(5, 6)[:, :48]


def read(path, overrides=NO_OVERRIDES):
    episode = find_episodes([path], "", overrides).entries[0].episode
    return episode.streams()[0], list(episode.samples(select_all(episode.streams(), Robot())))


def is_upright(frames):
    pixels = np.array([frame.load() for frame in frames], int)
    return pixels.shape == UPRIGHT.shape and np.abs(pixels - UPRIGHT).mean() < 4


@pytest.mark.parametrize(
    ("name", "matrix", "stored"),
    [
        ("as_stored", (1, 0, 0, 1), UPRIGHT),
        ("rotate_90_cw", (0, 1, -1, 0), np.rot90(UPRIGHT, 1, (1, 2))),
        ("rotate_180", (-1, 0, 0, -1), np.rot90(UPRIGHT, 2, (1, 2))),
        ("rotate_90_ccw", (0, -1, 1, 0), np.rot90(UPRIGHT, -1, (1, 2))),
        ("flip_horizontal", (-1, 0, 0, 1), UPRIGHT[:, :, ::-1]),
        ("flip_vertical", (1, 0, 0, -1), UPRIGHT[:, ::-1]),
        ("transpose", (0, 1, 1, 0), UPRIGHT.swapaxes(1, 2)),
        ("transverse", (0, -1, -1, 0), UPRIGHT[:, ::-1, ::-1].swapaxes(1, 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_display_matrix_is_obeyed_unless_the_robot_file_replaces_it(
    tmp_path, name, matrix, stored
):
    path = datasets.set_display_matrix(datasets.write_video(tmp_path / "a.mp4", stored), *matrix)
    stream, frames = read(path)
    assert (stream.orientation, is_upright(frames)) == (name, True)

    wrong = datasets.set_display_matrix(
        datasets.write_video(tmp_path / "b.mp4", stored), 0, 1, -1, 0
    )
    assert is_upright(read(wrong, Overrides({"*": Orientation[name]}))[1])


def test_wide_pixels_are_made_square(tmp_path):
    path = datasets.write_video(tmp_path / "a.mp4", UPRIGHT[:, :, ::2], pixel_aspect=2)
    assert is_upright(read(path)[1])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_keeps_each_frames_own_time(tmp_path, suffix):
    times_ms = [0, 30, 60, 400, 900, 1000]
    path = datasets.write_video(tmp_path / f"a.{suffix}", UPRIGHT, times_ms=times_ms)
    stream, frames = read(path)
    assert [frame.stamp_ns for frame in frames] == [each * 10**6 for each in times_ms]
    assert (stream.rate_hz, "0.030 to 0.500 s apart" in stream.rate_from) == (
        pytest.approx(5),
        True,
    )

    keyframes = [{"annotation": "lift", "start_frame_id": 2, "end_frame_id": 4}]
    path.with_suffix(".json").write_text(json.dumps(keyframes))
    (span,) = keyframe_spans(find_episodes([path]).entries[0])
    assert (span.start_s, span.end_s) == pytest.approx((0.06, 0.9))


@pytest.mark.parametrize("suffix", ["mkv", "avi", "mov"])
def test_a_steady_rate_is_not_called_variable(tmp_path, suffix):
    stream, _ = read(datasets.write_video(tmp_path / f"a.{suffix}", UPRIGHT, 30))
    assert (stream.count, stream.rate_hz, stream.rate_from) == (6, 30, "the video's timestamps")


def test_a_robot_file_retimes_a_video_and_swaps_its_colours(tmp_path):
    path = datasets.write_video(tmp_path / "a.mp4", UPRIGHT[..., ::-1], 30)
    _, frames = read(path, Overrides(rate_hz=4, swap_red_blue=True))
    assert (frames[-1].stamp_ns, is_upright(frames)) == (ns(1.25), True)

import math

import numpy as np
import pytest

from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.robot import Robot
from support.scripted import frame, joints, ns


def align(samples, cameras=("top",), names=(), robot=None):
    aligner, found = Aligner(cameras, names, robot or Robot(), 5.0, 1.0), []
    for sample in samples:
        aligner.add(sample)
        found += filter(None, [aligner.poll()])
    return found


@pytest.mark.parametrize("camera_hz", [5, 10, 15, 30, 60])
def test_a_jittery_camera_gives_the_decision_rate_and_no_frame_twice(camera_hz):
    jitter = np.random.default_rng(0).uniform(-0.005, 0.005, 20 * camera_hz)
    found = align(frame(1 + n / camera_hz + shift) for n, shift in enumerate(jitter))
    assert len({each.stamp_ns for each in found}) == len(found)
    assert len(found) in (100, 101)


def test_a_slow_reader_gets_the_newest_frame_and_no_backlog():
    aligner = Aligner(["top"], [], Robot(), 5.0, 1.0)
    for tick in range(100):
        aligner.add(frame(tick / 30))
    assert aligner.poll().stamp_ns == ns(99 / 30)
    assert aligner.poll() is None


def test_cameras_at_different_rates_are_paired_by_stamp():
    frames = [frame(n / 30, "fast") for n in range(60)] + [frame(n / 5, "slow") for n in range(10)]
    found = align(sorted(frames, key=lambda f: f.stamp_ns), cameras=("fast", "slow"))
    assert [[f.stamp_ns for f in each.frames] for each in found] == [
        [ns(n / 5)] * 2 for n in range(10)
    ]


def test_joints_come_by_name_from_whichever_stream_has_them():
    samples = [joints(0, b=2, other=9), joints(0, a=1), joints(0.5, a=7), frame(0.1)]
    assert align(samples, names=("a", "b"))[0].joints == {"a": 1, "b": 2}


def test_the_robot_file_converts_names_units_signs_and_grippers():
    robot = Robot.from_dict(
        {
            "joints": {"a": {"source": "J1", "unit": "deg", "sign": -1}, "g": {"source": "jaw"}},
            "grippers": {"g": {"open": 0, "closed": 200}},
        }
    )
    found = align([joints(0, J1=90, jaw=50), frame(0)], names=("a", "g"), robot=robot)
    assert found[0].joints == pytest.approx({"a": -math.pi / 2, "g": 0.75})


def test_an_unmapped_joint_is_named_once_the_start_is_over():
    found = align(
        (s for n in range(15) for s in (joints(n / 10, J1=0), frame(n / 10))), names=["a"]
    )
    assert found[0].stamp_ns == ns(1.1)
    assert "no a, only J1" in found[0].problem


def test_a_camera_that_stops_is_named():
    samples = [frame(0, "left"), *(frame(n / 10, "right") for n in range(15))]
    assert align(samples, cameras=("left", "right"))[-1].problem == "no new frames from camera left"


def test_repeated_and_late_frames_are_dropped_but_a_long_step_back_restarts():
    found = align(frame(time_s) for time_s in (5, 5, 4.9, 5.2, 1, 1.2))
    assert [each.stamp_ns for each in found] == [ns(5), ns(5.2), ns(1), ns(1.2)]

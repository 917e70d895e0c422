from dataclasses import replace

import numpy as np
import pytest

from stageguard_ros.sensors.intake import Intake
from support import bags
from support.scripted import ns

WALL_S = 1.7e9


def camera(intake, stamp_s, received_s):
    samples = intake.image("top", "/image", bags.compressed("", b"", ns(stamp_s)), ns(received_s))
    return [sample.stamp_ns / 1e9 for sample in samples]


def arm(intake, stamp_s, received_s):
    samples = intake.joints("/joints", bags.joint_state(ns(stamp_s), a=0), ns(received_s))
    return [sample.stamp_ns / 1e9 for sample in samples]


def test_a_replayed_bag_keeps_its_stamps_even_across_a_pause():
    intake = Intake()
    assert camera(intake, 100, WALL_S) + arm(intake, 100.1, WALL_S + 600) == [100, 100.1]
    assert not intake.clock.notes


def test_zero_stamps_take_the_time_of_arrival():
    intake = Intake()
    assert camera(intake, 0, 50) + camera(intake, 0, 51) + arm(intake, 0, 52) == [50, 51, 52]
    assert "zero stamps" in intake.clock.notes["/image"]


def test_wall_clock_joints_join_a_simulated_camera_clock():
    intake = Intake()
    assert arm(intake, WALL_S, WALL_S) == []
    assert camera(intake, 7, WALL_S + 0.5) == pytest.approx([6.5, 7])
    assert camera(intake, 8, WALL_S + 2) + arm(intake, WALL_S + 2, WALL_S + 2) == [8, 8]
    assert "times of arrival are used" in intake.clock.notes["/joints"]


def test_a_delayed_stream_is_not_passed_off_as_fresh():
    intake = Intake()
    assert camera(intake, 100, 100) + arm(intake, 95, 100) == [100, 95]
    assert camera(intake, 101, 101) + arm(intake, 96, 101) == [101, 96]
    assert "-5.0 s" in intake.clock.notes["/joints"]


def test_a_looping_bag_is_no_clock_trouble():
    intake = Intake()
    looped = camera(intake, 20, 120) + arm(intake, 1, 121) + camera(intake, 1, 121)
    assert looped + arm(intake, 2, 122) == [20, 1, 1, 2]
    assert not intake.clock.notes


def test_a_stream_whose_stamps_stop_is_silent():
    intake = Intake()
    camera(intake, 100, 100)
    assert arm(intake, 5, 100) + arm(intake, 5, 101) + camera(intake, 100, 102) == [100]


def test_joint_states_without_positions_are_dropped_with_a_note():
    intake = Intake()
    camera(intake, 1, 1)
    assert intake.joints("/j", replace(bags.joint_state(1, a=0), position=np.empty(0)), 1) == []
    assert "0 positions for 1 names" in intake.unusable["/j"]


def test_a_skewed_publisher_on_a_shared_topic_is_named_only_if_its_joints_are_needed():
    for needed, expected in (
        ({"arm"}, []),
        ({"arm", "wheel"}, ["/joint_states (wheel) are +2.0 s"]),
    ):
        intake = Intake(frozenset(needed))
        for now_ns in range(10**9, 2 * 10**9, 10**8):
            intake.image("top", "/image", bags.compressed("jpeg", b"", now_ns), now_ns)
            intake.joints("/joint_states", bags.joint_state(now_ns, arm=0), now_ns)
            intake.joints("/joint_states", bags.joint_state(now_ns + 2 * 10**9, wheel=0), now_ns)
        notes = [*intake.clock.notes.values()]
        assert all(text in note for text, note in zip(expected, notes, strict=True))

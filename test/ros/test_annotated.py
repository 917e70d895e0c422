"""What `~/annotated` shows of a cause, with a scripted student and no DDS."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

pytest.importorskip("rclpy")

from stageguard_ros.ros.monitor.annotated import AnnotatedImage
from stageguard_ros.sensors.intake import decode
from support.causes import PICK, Scene, green_jpeg
from support.scripted import ScriptedStudent, picture

LIVE = 284  # The height of the cameras and the status.
YELLOW = (255, 212, 0)


class View:
    def __init__(self, done_frames=None):
        node = Mock()
        self.publisher = node.create_publisher.return_value
        self._annotated = AnnotatedImage(node, done_frames or {})

    def hear(self, updates):
        for update in updates:
            self._annotated.hear(update)
        self._annotated.publish()

    def panel_after(self, updates):
        self.hear(updates)
        return decode(self.publisher.publish.call_args.args[0])[LIVE:]


def test_a_drop_shows_its_moment_with_the_region_beside_the_demonstration_until_it_is_mended():
    scene, view = Scene(), View({PICK: {"top": green_jpeg()}})
    assert not len(view.panel_after(scene.play(1)))
    panel = view.panel_after(scene.drop())
    then, done = np.split(panel[-261:-21], 2, axis=1)
    rows, columns = np.nonzero((then == YELLOW).all(axis=2))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (59, 119, 179, 239)
    assert done[..., 1].min() > 240 > done[..., 0].max()
    assert np.array_equal(view.panel_after(scene.play(4)), panel)
    assert not len(view.panel_after(scene.play(1, PICK)))


def test_an_old_bundle_shows_the_words_alone():
    scene = Scene()
    scene.student.judge = lambda *asked: ScriptedStudent.judge(scene.student, *asked)
    panel = View().panel_after(scene.drop())
    assert (len(panel) < 60, panel[..., 0].max() > 200) == (True, True)


def test_no_progress_shows_only_while_the_robot_is_stalled():
    scene, view = Scene(stall_s=1), View()
    assert not len(view.panel_after(scene.play(0.6, speed=0)))
    assert len(view.panel_after(scene.play(5, speed=0)))
    assert not len(view.panel_after(scene.play(1)))


def test_a_cause_stays_a_while_though_an_executor_arms_the_stage_again_at_once():
    scene, view = Scene(mode="commanded"), View()
    scene.monitor.arm("pick")
    scene.play(1, PICK)
    scene.monitor.arm("place")
    dropped = scene.play(1)
    scene.monitor.arm("pick")
    assert len(view.panel_after(dropped + scene.play(1)))
    assert not len(view.panel_after(scene.play(3)))


def test_a_blind_monitor_and_a_new_episode_show_no_cause():
    scene, view = Scene(), View()
    assert not len(view.panel_after(scene.drop() + scene.play(1, pixels=picture(0) * 0)))
    scene.monitor.start_episode()
    assert not len(view.panel_after(scene.play(1)))


def test_nothing_is_decoded_without_a_subscriber():
    view, load = View({PICK: {"top": b"not a JPEG"}}), Mock()
    view.publisher.get_subscription_count.return_value = 0
    view.hear(replace(u, frames=(replace(u.frames[0], load=load),)) for u in Scene().drop())
    assert (load.call_count, view.publisher.publish.call_count) == (0, 0)

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.selection import select_all, select_for


def camera(topic):
    return Stream(topic, "sensor_msgs/msg/Image", 1, Content.CAMERA)


def joints(topic, *names):
    return Stream(topic, "sensor_msgs/msg/JointState", 1, Content.JOINTS, names)


def select(streams, robot=None, names=()):
    return select_for(["top"], names, streams, robot or Robot(), Robot())


def test_depth_twins_and_commands_are_passed_over():
    streams = [
        camera("/camera/color/image_raw"),
        camera("/camera/color/image_raw/compressed"),
        camera("/camera/depth/image_rect_raw"),
        joints("/arm/joint_states", "a"),
        joints("/arm/joint_commands", "a"),
        joints("/hand/joint_states", "g"),
    ]
    both = ("/arm/joint_states", "/hand/joint_states")
    assert select_all(streams, Robot()) == Selection({"color": "/camera/color/image_raw"}, both)
    assert select(streams, names=["a", "g"]) == Selection({"top": "/camera/color/image_raw"}, both)


def test_two_possible_cameras_are_listed_until_the_robot_file_chooses():
    streams = [camera("/left/image"), camera("/right/image")]
    with pytest.raises(StageGuardError, match="candidates are /left/image, /right/image"):
        select(streams)
    robot = Robot(cameras={"top": CameraSource("right/image")})
    assert select(streams, robot).cameras == {"top": "/right/image"}


def test_a_topic_that_the_user_named_is_never_replaced():
    with pytest.raises(StageGuardError, match="has no images on /typo"):
        select([camera("/image")], Robot(cameras={"top": CameraSource("/typo")}))


def test_a_joint_on_two_topics_or_none_is_explained():
    streams = [camera("/image"), joints("/left", "a"), joints("/right", "a")]
    with pytest.raises(StageGuardError, match="is on /left, /right"):
        select(streams, names=["a"])
    with pytest.raises(StageGuardError, match="joint 'b' is not recorded"):
        select(streams, names=["b"])

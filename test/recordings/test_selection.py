import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.selection import find_topic, select_all, select_for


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


@pytest.mark.parametrize(
    ("transports", "chosen"),
    [
        (["/zstd", "/ffmpeg", "", "/compressedDepth", "/compressed", "/foxglove"], ""),
        (["/ffmpeg", "/compressed", "/zstd"], "/compressed"),
        (["/compressedDepth", "/foxglove", "/zstd"], "/foxglove"),
    ],
)
def test_the_transports_of_one_camera_are_one_camera(transports, chosen):
    streams = [camera(f"/top/image_raw{transport}") for transport in transports]
    assert select_all(streams, Robot()).cameras == {"top": f"/top/image_raw{chosen}"}


@pytest.mark.parametrize(
    ("colour", "others"),
    [
        ("sensor_1/Color_0", ["sensor_0/Depth_0", "sensor_0/Infrared_1", "sensor_0/Confidence_0"]),
        ("color", ["infra1", "infra2", "aligned_depth_to_color"]),
        ("depth_camera/rgb", ["depth_camera/ir", "depth_camera/depth"]),
        ("infra1", ["depth"]),
    ],
)
def test_of_a_depth_camera_s_streams_the_colour_one_is_chosen(colour, others):
    streams = [camera(f"/device_0/{name}/image/data") for name in (*others, colour)]
    assert select(streams).cameras == {"top": f"/device_0/{colour}/image/data"}


def rig_in(namespace, transport=""):
    cameras = [camera(f"{namespace}/camera/{n}/image_raw{transport}") for n in ("top", "hand")]
    return [*cameras, *(joints(f"{namespace}/{n}", "a") for n in ("joint_states", "arm/states"))]


def robot_in(prefix):
    cameras = {name: CameraSource(f"{prefix}camera/{name}/image_raw") for name in ("top", "hand")}
    return Robot(cameras, joint_topics=(f"{prefix}joint_states",))


@pytest.mark.parametrize(
    ("robot", "trained_on", "transport"),
    [
        (Robot(), robot_in(""), ""),
        (Robot(), robot_in(""), "/ffmpeg"),
        (Robot(), robot_in("lab/other_robot/"), ""),
        (Robot(), Robot(), ""),
        (robot_in(""), Robot(), ""),
    ],
)
def test_topics_are_found_under_the_one_namespace_that_has_them(robot, trained_on, transport):
    streams = [*rig_in("/cell/r2", transport), camera("/ceiling/image")]
    found = select_for(["top", "hand"], ["a"], streams, robot, trained_on)
    assert [*found.cameras.values(), *found.joints] == [stream.name for stream in streams[:3]]


def test_two_namespaces_or_an_absolute_name_are_not_guessed_at():
    with pytest.raises(StageGuardError, match="candidates are /r1/camera/top/image_raw, "):
        select_for(["top", "hand"], [], rig_in("/r1") + rig_in("/r2"), Robot(), robot_in(""))
    with pytest.raises(StageGuardError, match="no images on /camera/top/image_raw"):
        select_all(rig_in("/r1"), robot_in("/"))
    assert find_topic("stage", ["/r1/stage", "/r1/backstage"]) == "/r1/stage"
    assert find_topic("stage", ["/r1/stage", "/r2/stage"]) is None

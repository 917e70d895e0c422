import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.inspection import inspect_streams
from stageguard_ros.recordings.selection import select_all
from support import bags, example, packets

PICTURES = packets.panning(20)
START_NS, STEP_NS = 10**18, 10**8
TOPIC = "/camera/top/image_raw/video"


def only_episode(path):
    (entry,) = find_episodes([path]).entries
    return entry.episode


def messages(wrap, codec="h264", **settings):
    return [
        (TOPIC, START_NS + place * STEP_NS, wrap(data, START_NS + number * STEP_NS))
        for place, (number, data) in enumerate(packets.encode(PICTURES, codec, **settings))
    ]


def in_the_first_ros1_definition(path):
    types = get_typestore(Stores.ROS1_NOETIC)
    fields = "Header header,int32 img_width,int32 img_height,string encoding,uint64 pts,uint8 flags"
    fields = f"{fields},uint8[] data".replace(",", "\n")
    types.register(get_types_from_msg(fields, packets.FFMPEG))
    with rosbag1.Writer(path := path.with_suffix(".bag")) as writer:
        connection = writer.add_connection(TOPIC, packets.FFMPEG, typestore=types)
        for _, time_ns, sent in messages(packets.in_ffmpeg):
            header = types.types["std_msgs/msg/Header"](0, sent.header.stamp, "")
            old = types.types[packets.FFMPEG](header, 64, 64, "h264_nvenc", 0, 0, sent.data)
            writer.write(connection, time_ns, types.serialize_ros1(old, packets.FFMPEG))
    return path


FORMS = {
    "CompressedImage, with B-frames": lambda p: bags.write_ros2(
        p, messages(packets.in_image, b_frames=2)
    ),
    "Foxglove, H.265": lambda p: bags.write_ros2(
        p, messages(partial(packets.in_foxglove, label="h265"), "hevc"), "SQLITE3"
    ),
    "Foxglove, ROS 1": lambda p: bags.write_ros1(
        p.with_suffix(".bag"), messages(packets.in_foxglove)
    ),
    "Foxglove, undefined": lambda p: bags.write_mcap(
        p.with_suffix(".mcap"), messages(packets.in_foxglove)
    ),
    "FFMPEGPacket, undefined": lambda p: bags.write_mcap(
        p.with_suffix(".mcap"), messages(packets.in_ffmpeg)
    ),
    "FFMPEGPacket, ROS 1": in_the_first_ros1_definition,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_picture_of_a_video_topic_is_read_at_its_time(form, tmp_path):
    episode = only_episode(FORMS[form](tmp_path / "run"))
    frames = [*episode.samples(select_all(episode.streams(), Robot()))]
    assert [(f.camera, f.stamp_ns) for f in frames] == [("top", n * STEP_NS) for n in range(20)]
    assert np.abs(np.array([frame.load() for frame in frames], int) - PICTURES).mean() < 5
    (topic,) = inspect_streams(episode)
    assert (topic["encodings"][0][-5:], topic["problems"], episode.warnings) == ("64x64", [], [])


def test_an_audit_of_video_is_blind_from_a_loss_to_the_next_key_frame(cli, tmp_path, bundle):
    filmed = packets.filmed(bags.example_messages(5.6), packets.in_ffmpeg, "ffmpeg")
    lost = [each for each in filmed if "wrist" in each[0]][23]
    bags.write_mcap(tmp_path / "run.mcap", [each for each in filmed[9:] if each is not lost])
    (episode,) = cli("audit", "run.mcap", "--json", "--no-explain", "--workers", 1).json["episodes"]
    blind, sighted, advance = example.events_of(episode)
    assert (blind[1], sighted[1], advance[1:]) == ("blind", "sighted", ("advance", "turn_on_stove"))
    assert [blind[0], sighted[0], advance[0]] == pytest.approx([2.2, 2.8, 4.6], abs=0.25)
    assert "camera wrist: a video packet was lost" in episode["transitions"][0]["reason"]
    assert "/camera/wrist/image_raw/ffmpeg: a video packet was lost" in str(episode["warnings"])


def test_no_library_is_imported_until_a_bag_needs_it():
    code = (
        "import sys, pathlib, stageguard_ros.recordings.bags.bag as bag\n"
        "def loaded(): print(sorted({'av', 'mcap', 'rosbags', 'zstandard'} & {*sys.modules}))\n"
        "loaded(); bag.Bag('', [pathlib.Path(sys.argv[1])]).streams(); loaded()"
    )
    command = [sys.executable, "-c", code, next(example.BAG.glob("*.mcap"))]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    before, after = printed.splitlines()
    assert (before, "'av'" in after, "'mcap'" in after) == ("[]", False, True)

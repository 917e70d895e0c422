"""Video as cameras send it, a packet to a message."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from rosbags.typesys import get_types_from_msg

from stageguard_ros.sensors.intake import decode
from support import bags, example

FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FIELDS = {
    FOXGLOVE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
    FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
    "uint8 flags\nbool is_bigendian\nuint8[] data",
}
for _store in (bags.ROS1, bags.ROS2):
    for _kind, _fields in FIELDS.items():
        _store.register(get_types_from_msg(_fields, _kind))

_ENCODERS = {"h264": "libx264", "hevc": "libx265", "vp9": "libvpx-vp9", "av1": "libsvtav1"}


def encode(pictures, codec="h264", gop=10, b_frames=0, more=""):
    """(the picture's number, its packet) in the order sent. `more` is for x264 and x265."""
    settings = f"keyint={gop}:min-keyint={gop}:scenecut=0:bframes={b_frames}:b-adapt=0{more}"
    x265_settings = f"{settings}:ctu=16:pools=none:log-level=none"  # So that it is repeatable.
    context = av.CodecContext.create(_ENCODERS[codec], "w")
    context.height, context.width = pictures[0].shape[:2]
    context.pix_fmt, context.time_base, context.thread_count = "yuv420p", Fraction(1, 10), 1
    context.options = {
        "h264": {"crf": "12", "preset": "veryfast", "x264-params": settings},
        "hevc": {"crf": "12", "preset": "veryfast", "x265-params": x265_settings},
        "vp9": {"crf": "12", "g": str(gop), "lag-in-frames": "0", "deadline": "realtime"},
        "av1": {"crf": "12", "g": str(gop), "preset": "12", "svtav1-params": "pred-struct=1:lp=1"},
    }[codec]
    packets = []
    for number, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        frame.pts = number
        packets += context.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in packets + context.encode(None)]


@cache
def panning(count=40, side=64):
    """No two pictures are alike, and each is predicted well from the one before it."""
    tiles = np.random.default_rng(0).integers(40, 215, (side // 16, count, 3), np.uint8)
    scene = tiles.repeat(16, axis=0).repeat(16, axis=1)
    return [scene[:, 4 * number :][:, :side] for number in range(count)]


def in_image(data, stamp_ns, label="h264"):
    return bags.compressed(label, data, stamp_ns)


def in_foxglove(data, stamp_ns, label="h264"):
    stamp = bags.header(stamp_ns).stamp
    return bags.ROS2.types[FOXGLOVE](stamp, "", np.frombuffer(data, np.uint8), label)


def in_ffmpeg(data, stamp_ns, label="libx264"):
    payload = np.frombuffer(data, np.uint8)
    return bags.ROS2.types[FFMPEG](bags.header(stamp_ns), 64, 64, label, 0, 0, False, payload)


def filmed(messages, wrap=in_image, transport="compressed", **settings):
    """The shipped recording with both of its cameras as video."""
    rewritten = [each for each in messages if each[0] == example.JOINTS]
    for topic in (example.FRONT, example.WRIST):
        its = [each for each in messages if each[0] == topic]
        packets = encode([decode(message) for *_, message in its], **settings)
        rewritten += [
            (topic.replace("compressed", transport), time_ns, wrap(data, its[number][1]))
            for (_, time_ns, _), (number, data) in zip(its, packets, strict=True)
        ]
    return sorted(rewritten, key=lambda each: each[1])

"""Writes bags with the libraries' own writers."""

from dataclasses import replace

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from stageguard_ros.recordings.bags.bag import Bag
from support import example

ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)


def header(stamp_ns):
    stamp = ROS2.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return ROS2.types["std_msgs/msg/Header"](stamp, "")


def restamped(message, stamp_ns):
    return replace(message, header=header(stamp_ns))


def image(encoding, width, height, step, data, big_endian=0, stamp_ns=1):
    pixels = np.frombuffer(bytes(data), np.uint8)
    kind = ROS2.types["sensor_msgs/msg/Image"]
    return kind(header(stamp_ns), height, width, encoding, big_endian, step, pixels)


def compressed(label, data, stamp_ns=1):
    kind = ROS2.types["sensor_msgs/msg/CompressedImage"]
    return kind(header(stamp_ns), label, np.frombuffer(data, np.uint8))


def joint_state(stamp_ns, **positions):
    kind, none = ROS2.types["sensor_msgs/msg/JointState"], np.empty(0)
    return kind(
        header(stamp_ns), list(positions), np.array([*positions.values()], float), none, none
    )


def example_messages(until_s=100.0):
    """(topic, time of arrival, message) for the shipped recording."""
    bag = Bag("example", sorted(example.BAG.glob("*.mcap")))
    messages = list(bag.messages([example.FRONT, example.WRIST, example.JOINTS]))
    return [each for each in messages if each[1] - messages[0][1] <= until_s * 1e9]


def write_ros2(folder, messages, storage="MCAP", compression=None):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    _write(writer, messages, ROS2, lambda data, kind: data)
    return folder


def write_ros1(path, messages, compression=None, tail=b"", chunk_bytes=1 << 20):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_bytes
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    _write(writer, messages, ROS1, lambda *its: bytes(ROS2.cdr_to_ros1(*its)) + tail)
    return path


def write_mcap(path, messages, compression="ZSTD", tail=b"", **options):
    with path.open("wb") as stream:
        writer = McapWriter(stream, compression=CompressionType[compression], **options)
        writer.start("ros2")
        channels = {}
        for topic, time_ns, message in messages:
            kind = message.__msgtype__
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(ROS2.serialize_cdr(message, kind)) + tail
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def _write(writer, messages, store, convert):
    connections = {}
    with writer:
        for topic, time_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(
                connections[topic], time_ns, convert(ROS2.serialize_cdr(message, kind), kind)
            )

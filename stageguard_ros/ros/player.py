"""Publishes a recording's cameras and joints on topics, at the pace it was recorded."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState

from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, Sample
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.episode import Content, Episode
from stageguard_ros.recordings.selection import select_all
from stageguard_ros.ros.command_node import command_node
from stageguard_ros.ros.conversions import to_header, to_image
from stageguard_ros.ros.settings import camera_topic, joint_topics

_TYPES = {"Image": Image, "CompressedImage": CompressedImage, "JointState": JointState}
_SETTLE_S = 1.0  # For subscribers that have just appeared to finish matching their QoS.

_log = logging.getLogger(__name__)

# A topic, a time, and a message or its serialized bytes.
Timed = tuple[str, int, Any]


@dataclass(frozen=True)
class Playback:
    rate: float = 1.0
    loop: bool = False
    clock: bool = False
    wait_s: float = 10.0
    namespace: str = ""


class _BagSource:
    """A bag's messages go out untouched, on their own topics."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.topics = {
            stream.name: _TYPES[stream.type.rpartition("/")[2]]
            for stream in bag.streams()
            if stream.content is not Content.OTHER and stream.count
        }

    def __iter__(self) -> Iterator[Timed]:
        return self._bag.serialized(self.topics)


class _SampleSource:
    """A data set goes out on the topics that the node listens to by default."""

    def __init__(self, episode: Episode, robot: Robot) -> None:
        self._episode = episode
        self._robot = robot
        self._selection = select_all(episode.streams(), robot)
        self._origin_ns = time.time_ns()
        self.topics = {camera_topic(name, robot): Image for name in self._selection.cameras}
        if self._selection.joints:
            self.topics[joint_topics(robot)[0]] = JointState

    def __iter__(self) -> Iterator[Timed]:
        return map(self._message, self._episode.samples(self._selection))

    def _message(self, sample: Sample) -> Timed:
        stamp_ns = self._origin_ns + sample.stamp_ns
        header = to_header(stamp_ns)
        if not isinstance(sample, Frame):
            positions = [float(value) for value in sample.positions]
            joints = JointState(header=header, name=list(sample.names), position=positions)
            return joint_topics(self._robot)[0], stamp_ns, joints
        return camera_topic(sample.camera, self._robot), stamp_ns, to_image(sample.load(), stamp_ns)


def play(episode: Episode, robot: Robot, playback: Playback) -> None:
    select_all(episode.streams(), Robot(), use_joints=False)  # Refuses a recording with no camera.
    source = _BagSource(episode) if isinstance(episode, Bag) else _SampleSource(episode, robot)
    with command_node("stageguard_play", playback.namespace) as (node, _):
        publishers = {
            topic: node.create_publisher(kind, topic.lstrip("/"), 10)
            for topic, kind in source.topics.items()
        }
        clock = node.create_publisher(Clock, "/clock", 10) if playback.clock else None
        _log.info("Playing %s on %s", episode.id, ", ".join(publishers))
        _await_subscribers(list(publishers.values()), playback.wait_s)
        while True:
            for topic, time_ns, message in _paced(source, playback.rate):
                if clock:
                    clock.publish(Clock(clock=to_header(time_ns).stamp))
                publishers[topic].publish(message)
            if not playback.loop:
                break
        time.sleep(0.3)  # The last messages are still on their way.


def _await_subscribers(publishers: list[Any], wait_s: float) -> None:
    deadline_s = time.monotonic() + wait_s
    while time.monotonic() < deadline_s:
        if any(publisher.get_subscription_count() for publisher in publishers):
            time.sleep(_SETTLE_S)
            return
        time.sleep(0.05)
    if wait_s:
        _log.warning("Nothing subscribes to these topics; playing all the same")


def _paced(source: _BagSource | _SampleSource, rate: float) -> Iterator[Timed]:
    origin: tuple[int, float] | None = None
    for timed in source:
        origin = origin or (timed[1], time.monotonic())
        due_s = origin[1] + (timed[1] - origin[0]) / NS_PER_S / rate
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield timed

"""Publishes a recording's cameras, joints and signals on topics, at the pace it was recorded."""

import array
import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Sample
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.bags.storage import ROS1
from stageguard_ros.recordings.episode import Content, Episode, Stream
from stageguard_ros.recordings.selection import select_all
from stageguard_ros.recordings.signal_selection import find_signals
from stageguard_ros.ros.command_node import command_node
from stageguard_ros.ros.conversions import message_type, to_header, to_image
from stageguard_ros.ros.settings import camera_topic, joint_topics
from stageguard_ros.ros.signal_messages import SignalMessages
from stageguard_ros.sensors.intake import stamp_ns as stamp_of
from stageguard_ros.sensors.video_messages import VIDEO_TYPES, label_of

_DEPTH = 10
_SIDES = ("width", "height")
# So that a node that connects late still hears a switch's one message.
_LATCHED = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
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
    """A bag's messages go out untouched, on their own topics. Any other could be a command."""

    def __init__(self, bag: Bag, signals: Mapping[str, SignalSource]) -> None:
        self._bag = bag
        self.topics: dict[str, Any] = {}
        named = {source.topic for source in signals.values()}
        for stream in bag.streams():
            if stream.count and (stream.content is not Content.OTHER or stream.name in named):
                try:
                    self.topics[stream.name] = message_type(stream.type)
                except StageGuardError as error:
                    self._do_without(stream, error)

    def __iter__(self) -> Iterator[Timed]:
        for record in self._bag.records(self.topics):
            topic, kind = record.topic, self.topics[record.topic.name]
            if topic.kind in VIDEO_TYPES and (kind is CompressedImage or topic.encoding == ROS1):
                message = (packet := self._bag.parse(record)) and _rebuilt(packet, kind)
            else:
                message = self._bag.serialized(record)
            if message:
                yield topic.name, record.received_ns, message

    def _do_without(self, stream: Stream, error: StageGuardError) -> None:
        if stream.content is Content.CAMERA:
            _log.warning("Playing %s as CompressedImage, since %s", stream.name, error)
            self.topics[stream.name] = CompressedImage
        else:
            _log.warning("Not playing %s: %s", stream.name, error)


def _rebuilt(packet: Any, kind: Any) -> Any:
    """A video packet as a message of another type, or of another release of its own."""
    header = to_header(stamp_of(packet))
    message = kind(data=array.array("B", bytes(packet.data)))
    fields = {"header": header, "timestamp": header.stamp, "encoding": label_of(packet)}
    fields |= {name: getattr(packet, name, 0) for name in ("pts", "flags")}
    fields |= {side: getattr(packet, side, getattr(packet, f"img_{side}", 0)) for side in _SIDES}
    for name, value in {**fields, "format": label_of(packet)}.items():
        if hasattr(message, name):
            setattr(message, name, value)
    return message


class _SampleSource:
    """A data set goes out on the topics that the node listens to by default."""

    def __init__(self, episode: Episode, robot: Robot, signals: Mapping[str, SignalSource]) -> None:
        self._episode = episode
        self._robot = robot
        self._selection = replace(select_all(episode.streams(), robot), signals=signals)
        self._signals = SignalMessages(signals)
        self._origin_ns = time.time_ns()
        self.topics = {camera_topic(name, robot): Image for name in self._selection.cameras}
        if self._selection.joints:
            self.topics[joint_topics(robot)[0]] = JointState
        self.topics |= self._signals.topics

    def __iter__(self) -> Iterator[Timed]:
        for sample in self._episode.samples(self._selection):
            stamp_ns = self._origin_ns + sample.stamp_ns
            for topic, message in self._messages(sample, stamp_ns):
                yield topic, stamp_ns, message

    def _messages(self, sample: Sample, stamp_ns: int) -> Iterator[tuple[str, Any]]:
        if isinstance(sample, Frame):
            yield camera_topic(sample.camera, self._robot), to_image(sample.load(), stamp_ns)
        elif isinstance(sample, JointSample):
            joints = JointState(header=to_header(stamp_ns), name=list(sample.names))
            joints.position = [*map(float, sample.positions)]
            joints.effort = [*map(float, sample.efforts)]
            yield joint_topics(self._robot)[0], joints
        else:
            yield from self._signals.of(sample, stamp_ns)


def play(episode: Episode, robot: Robot, playback: Playback) -> None:
    select_all(episode.streams(), Robot(), use_joints=False)  # Refuses a recording with no camera.
    signals, missing = find_signals(robot, episode.streams())
    for name, problem in missing.items():
        _log.warning("Not playing %s: %s", name, problem)
    source = (
        _BagSource(episode, signals)
        if isinstance(episode, Bag)
        else _SampleSource(episode, robot, signals)
    )
    latched = {each.topic for each in signals.values() if each.is_latched}
    with command_node("stageguard_play", playback.namespace) as (node, _):
        publishers = {
            topic: node.create_publisher(
                kind, topic.lstrip("/"), _LATCHED if topic in latched else _DEPTH
            )
            for topic, kind in source.topics.items()
        }
        clock = node.create_publisher(Clock, "/clock", _DEPTH) if playback.clock else None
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

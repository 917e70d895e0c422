"""The node's subscriptions, which adapt their type and QoS to whoever publishes."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Sample
from stageguard_ros.ros.conversions import message_type
from stageguard_ros.ros.monitor.signal_inputs import SignalInputs, resolve
from stageguard_ros.ros.monitor.video_input import VideoInput
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.sensors.changes import CameraChanges
from stageguard_ros.sensors.intake import (
    CAMERA_TYPES,
    COMPRESSED_IMAGE,
    IMAGE,
    JOINT_STATE,
    Intake,
    resolution,
    stamp_ns,
    video_packet,
)
from stageguard_ros.sensors.video_decoder import Picture

# Arm and gripper may share a topic, and neither must push the other out.
_DEPTHS = {IMAGE: 1, JOINT_STATE: 20}
_PACKET_DEPTH = 60  # Any other type may hold video, whose decoder needs every packet.
_SILENT_S = 0.5


@dataclass
class _Input:
    topic: str
    camera: str | None
    type: str
    reliable: bool
    subscription: Any = None
    heard_s: float = 0.0
    count: int = 0
    video: VideoInput | None = None
    problem: str = ""  # Why it cannot be subscribed to.


class Inputs:
    """Callbacks only store. Pixels are decoded later, and only for the frames that are used.

    Video is the exception: all of it is decoded, on other threads.
    """

    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        spec: InputSpec,
        robot: Robot,
        store: Callable[[Iterable[Sample]], None],
        note: Callable[[str], None],
        overhear: Callable[[str, int], None] | None = None,
    ) -> None:
        """`overhear` is given the topic and stamp of each needed frame or joint state."""
        self._node = node
        self._reliability = settings.reliability
        self._store = store
        self._note = note
        self._overhear = overhear
        self._intake = Intake(frozenset(map(robot.source_of, spec.joint_names)))
        self._resumed_s = 0.0
        cameras = settings.cameras(spec.cameras, robot)
        joints = settings.joints(robot) if spec.joints else ()
        self._inputs = [
            self._input(topic, name, COMPRESSED_IMAGE if topic.endswith("compressed") else IMAGE)
            for name, topic in cameras.items()
        ] + [self._input(topic, None, JOINT_STATE) for topic in joints]
        self._changes = {each.topic: CameraChanges(each.topic) for each in self._inputs}
        self._signals = SignalInputs(node, robot.signals, self._now_ns)

    @property
    def topics(self) -> list[str]:
        """The student's own: its cameras' in their order, then its joints'."""
        return [each.topic for each in self._inputs]

    @property
    def counts(self) -> dict[str, int]:
        own = {each.topic: each.count for each in self._inputs}
        return {**own, **self._signals.counts, **own}

    @property
    def warnings(self) -> list[str]:
        warnings = [*self._intake.clock.notes.values(), *self.unusable]
        if not self._node.get_clock().now().nanoseconds:
            warnings.append("use_sim_time is set but nothing publishes /clock; unset it")
        return warnings

    @property
    def unusable(self) -> list[str]:
        """Why what somebody publishes on the student's topics is passed over."""
        problems = [each.problem for each in self._inputs if each.problem]
        return [*problems, *self._intake.unusable.values()]

    @property
    def dispute(self) -> str:
        """Why the joints cannot be believed now, if two publishers disagree about them."""
        return self._intake.disputes.problem(self._now_ns())

    def connect(self) -> None:
        """Subscribe, or change a subscription that no longer suits its publishers."""
        for each in self._inputs:
            publishers = self._node.get_publishers_info_by_topic(each.topic)
            usable = CAMERA_TYPES if each.camera else (JOINT_STATE,)
            publishers = [p for p in publishers if p.topic_type in usable]
            kind, reliable = publishers[0].topic_type if publishers else each.type, each.reliable
            if self._reliability == "auto":
                # Best effort hears everyone, but loses large images that reliable would get.
                offers = {p.qos_profile.reliability for p in publishers}
                reliable = offers == {ReliabilityPolicy.RELIABLE}
            each.problem = ""
            if each.subscription is None or (kind, reliable) != (each.type, each.reliable):
                self._subscribe(each, kind, reliable)
        self._signals.connect()

    def disconnect(self) -> None:
        self._signals.disconnect()
        for each in self._inputs:
            if each.subscription is not None:
                self._node.destroy_subscription(each.subscription)
                each.subscription = None
            if each.video:
                each.video.close()
                each.video = None

    def explain_silence(self) -> str:
        if problems := [each.problem for each in self._inputs if each.problem]:
            return problems[0]
        quiet = [each for each in self._inputs if time.monotonic() - each.heard_s > _SILENT_S]
        if not quiet and time.monotonic() - self._resumed_s < _SILENT_S:
            return "waiting for data"
        if not quiet:
            return "messages arrive, but their stamps do not advance together; check the clocks"
        topics = listing(each.topic for each in quiet)
        if any(each.count for each in quiet):
            return f"no data on {topics}"
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if {*CAMERA_TYPES, JOINT_STATE}.intersection(types)
            and name not in self.topics
            and not name.endswith("/annotated")
        ]
        hint = f"; set camera_topics or joint_topics if you meant {listing(others)}"
        return f"waiting for {topics}{hint if others else ''}"

    def _input(self, topic: str, camera: str | None, kind: str) -> _Input:
        return _Input(resolve(self._node, topic), camera, kind, self._reliability == "reliable")

    def _now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds) or time.time_ns()

    def _subscribe(self, each: _Input, kind: str, reliable: bool) -> None:
        try:
            message_class = message_type(kind)
        except StageGuardError:
            each.problem = _not_installed(each.topic, kind)
            return
        old = each.subscription
        if old is not None and kind != each.type:  # DDS allows a topic one type in a process.
            self._node.destroy_subscription(old)
            old = None
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=_DEPTHS.get(kind, _PACKET_DEPTH), reliability=policy)
        each.type, each.reliable = kind, reliable
        each.subscription = self._node.create_subscription(
            message_class, each.topic, partial(self._receive, each), qos
        )
        if old is not None:
            self._node.destroy_subscription(old)

    def _receive(self, each: _Input, message: Any) -> None:
        now_s = time.monotonic()
        if now_s - each.heard_s > _SILENT_S:
            self._resumed_s = now_s
        each.heard_s, each.count = now_s, each.count + 1
        received_ns = self._now_ns()
        if not each.camera:
            if self._overhear and self._intake.needs(message):
                self._overhear(each.topic, stamp_ns(message))
            self._store(self._intake.joints(each.topic, message, received_ns))
        elif packet := video_packet(message, received_ns):
            each.video = each.video or VideoInput(self._node, partial(self._see, each, each.camera))
            each.video.put(packet)
        else:
            samples = self._intake.image(each.camera, each.topic, message, received_ns)
            self._store(self._signals.intake.before(samples, received_ns))
            self._follow(each.topic, resolution(message), stamp_ns(message))

    def _see(self, each: _Input, camera: str, picture: Picture) -> None:
        samples = self._intake.picture(camera, each.topic, picture)
        self._store(self._signals.intake.before(samples, self._now_ns()))
        self._follow(each.topic, picture.resolution, picture.stamp_ns)

    def _follow(self, topic: str, size: str, stamp: int) -> None:
        if self._overhear:
            self._overhear(topic, stamp)
        for change in self._changes[topic].hear(size, stamp, time.monotonic()):
            self._note(change)


def _not_installed(topic: str, kind: str) -> str:
    package = kind.partition("/")[0].replace("_", "-")
    return (
        f"{topic} is a {kind}, which is not installed here; "
        f"run apt install ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{package}"
    )

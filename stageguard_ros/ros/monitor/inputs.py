"""The node's subscriptions, which adapt their type and QoS to whoever publishes."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, JointState

from stageguard_ros.core.errors import listing
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Sample
from stageguard_ros.ros.monitor.signal_inputs import SignalInputs, resolve
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.sensors.changes import CameraChanges
from stageguard_ros.sensors.intake import COMPRESSED_IMAGE, IMAGE, JOINT_STATE, Intake

_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage, JOINT_STATE: JointState}
_JOINT_DEPTH = 20  # Arm and gripper may share a topic, and neither must push the other out.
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


class Inputs:
    """Callbacks only store. Pixels are decoded later, and only for the frames that are used."""

    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        spec: InputSpec,
        robot: Robot,
        store: Callable[[Iterable[Sample]], None],
        note: Callable[[str], None],
        overhear: Callable[[str, Any], None] | None = None,
    ) -> None:
        """`overhear` is given each message that the student needs, with its topic."""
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
        warnings = list(self._intake.clock.notes.values())
        if not self._node.get_clock().now().nanoseconds:
            warnings.append("use_sim_time is set but nothing publishes /clock; unset it")
        return warnings

    def connect(self) -> None:
        """Subscribe, or change a subscription that no longer suits its publishers."""
        for each in self._inputs:
            publishers = self._node.get_publishers_info_by_topic(each.topic)
            usable = (IMAGE, COMPRESSED_IMAGE) if each.camera else (JOINT_STATE,)
            publishers = [p for p in publishers if p.topic_type in usable]
            kind, reliable = publishers[0].topic_type if publishers else each.type, each.reliable
            if self._reliability == "auto":
                # Best effort hears everyone, but loses large images that reliable would get.
                offers = {p.qos_profile.reliability for p in publishers}
                reliable = offers == {ReliabilityPolicy.RELIABLE}
            if each.subscription is None or (kind, reliable) != (each.type, each.reliable):
                self._subscribe(each, kind, reliable)
        self._signals.connect()

    def disconnect(self) -> None:
        self._signals.disconnect()
        for each in self._inputs:
            if each.subscription is not None:
                self._node.destroy_subscription(each.subscription)
                each.subscription = None

    def explain_silence(self) -> str:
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
            if _TYPES.keys() & types and name not in self.topics and not name.endswith("/annotated")
        ]
        hint = f"; set camera_topics or joint_topics if you meant {listing(others)}"
        return f"waiting for {topics}{hint if others else ''}"

    def _input(self, topic: str, camera: str | None, kind: str) -> _Input:
        return _Input(resolve(self._node, topic), camera, kind, self._reliability == "reliable")

    def _now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds) or time.time_ns()

    def _subscribe(self, each: _Input, kind: str, reliable: bool) -> None:
        old = each.subscription
        if old is not None and kind != each.type:  # DDS allows a topic one type in a process.
            self._node.destroy_subscription(old)
            old = None
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1 if each.camera else _JOINT_DEPTH, reliability=policy)
        each.type, each.reliable = kind, reliable
        each.subscription = self._node.create_subscription(
            _TYPES[kind], each.topic, partial(self._receive, each), qos
        )
        if old is not None:
            self._node.destroy_subscription(old)

    def _receive(self, each: _Input, message: Any) -> None:
        if self._overhear and (each.camera or self._intake.needs(message)):
            self._overhear(each.topic, message)
        now_s = time.monotonic()
        if now_s - each.heard_s > _SILENT_S:
            self._resumed_s = now_s
        each.heard_s, each.count = now_s, each.count + 1
        received_ns = self._now_ns()
        if each.camera:
            samples = self._intake.image(each.camera, each.topic, message, received_ns)
            self._store(self._signals.intake.before(samples, received_ns))
            for change in self._changes[each.topic].hear(message, now_s):
                self._note(change)
        else:
            self._store(self._intake.joints(each.topic, message, received_ns))

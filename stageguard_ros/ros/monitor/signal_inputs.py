"""Subscriptions to the robot file's signals, of whichever type and QoS their publishers have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.ros.conversions import message_type
from stageguard_ros.sensors.signal_intake import SignalIntake

_DEPTH = 20


@dataclass
class _Input:
    topic: str
    subscription: Any = None
    suits: tuple[str, bool, bool] | None = None  # A type, and whether reliable and latched.
    count: int = 0


class SignalInputs:
    """All are heard from the start, as a later plan may need a switch that flipped long ago."""

    def __init__(
        self, node: Node, sources: Mapping[str, SignalSource], now_ns: Callable[[], int]
    ) -> None:
        self._node = node
        self._now_ns = now_ns
        self.intake = SignalIntake(
            {
                name: replace(source, topic=resolve(node, source.topic)) if source.topic else source
                for name, source in sources.items()
            }
        )
        self._inputs = [_Input(topic) for topic in self.intake.topics if topic]
        if "" in self.intake.topics:
            self.intake.fail("", "the robot file gives it no topic; add one")
        for each in self._inputs:
            self._lose(each)

    @property
    def counts(self) -> dict[str, int]:
        return {each.topic: each.count for each in self._inputs}

    def connect(self) -> None:
        for each in self._inputs:
            if publishers := self._node.get_publishers_info_by_topic(each.topic):
                offers = [publisher.qos_profile for publisher in publishers]
                suits = (
                    publishers[0].topic_type,
                    all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers),
                    all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers),
                )
                if suits != each.suits:
                    self._subscribe(each, suits)
            elif each.suits:  # A switch's last word would otherwise outlive its driver.
                self._lose(each)

    def disconnect(self) -> None:
        """A flip would go unheard from now on, so what was heard no longer counts."""
        for each in self._inputs:
            self._lose(each)

    def _lose(self, each: _Input) -> None:
        self._unsubscribe(each)
        self.intake.fail(each.topic, f"nobody publishes {each.topic}; start its driver")

    def _unsubscribe(self, each: _Input) -> None:
        if each.subscription is not None:
            self._node.destroy_subscription(each.subscription)
        each.subscription = each.suits = None

    def _subscribe(self, each: _Input, suits: tuple[str, bool, bool]) -> None:
        kind, reliable, latched = suits
        self._unsubscribe(each)
        each.suits = suits
        qos = QoSProfile(
            depth=_DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        try:
            each.subscription = self._node.create_subscription(
                message_type(kind), each.topic, partial(self._receive, each), qos
            )
        except (
            StageGuardError,
            RuntimeError,
        ) as error:  # DDS allows a topic one type in a process.
            self.intake.fail(each.topic, f"cannot subscribe to {each.topic}: {error}")
            return
        # A flip may have fallen between the old subscription and this one.
        self.intake.fail(
            each.topic,
            f"no message has come on {each.topic}; check its driver, and if that publishes only "
            "changes, make it latched (transient local)",
        )

    def _receive(self, each: _Input, message: Any) -> None:
        each.count += 1
        self.intake.hear(each.topic, message, self._now_ns())


def resolve(node: Node, topic: str) -> str:
    try:
        return str(node.resolve_topic_name(topic))
    except Exception as error:  # rclpy has several, with no common base.
        raise StageGuardError(f"'{topic}' is not a valid topic name; correct it") from error

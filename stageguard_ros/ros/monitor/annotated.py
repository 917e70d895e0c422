"""The cameras with the monitor's view of the plan drawn in, for RViz or Foxglove."""

from collections.abc import Sequence
from contextlib import suppress

from rclpy.node import Node
from sensor_msgs.msg import Image

from stageguard_ros.audit.reports.overlay import overlay
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Status, Update
from stageguard_ros.core.samples import Frame
from stageguard_ros.ros.conversions import to_image


class AnnotatedImage:
    """Nothing is decoded or drawn unless someone subscribes, and never on the inference thread."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(Image, "~/annotated", 1)
        self._frames: Sequence[Frame] = ()
        self._status: Status | None = None

    def hear(self, update: Update) -> None:
        self._frames, self._status = update.frames or self._frames, update.status

    def publish(self) -> None:
        status, self._status = self._status, None
        if status is None or not self._publisher.get_subscription_count():
            return
        images = []
        for frame in self._frames:
            with suppress(StageGuardError):  # The status says what is wrong with it.
                images.append(frame.load())
        self._publisher.publish(to_image(overlay(images, status), status.stamp_ns))

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)

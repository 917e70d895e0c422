"""The cameras with the monitor's view of the plan drawn in, for RViz or Foxglove."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from rclpy.node import Node
from sensor_msgs.msg import Image

from stageguard_ros.audit.reports.overlay import cause_panel, overlay
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Status, Update
from stageguard_ros.core.samples import Frame, Pixels
from stageguard_ros.ros.conversions import to_image
from stageguard_ros.ros.monitor.shown_cause import CauseFollower, ShownCause
from stageguard_ros.runtime.done_frames import DoneFrames, decode


class AnnotatedImage:
    """Nothing is decoded or drawn unless someone subscribes, and never on the inference thread."""

    def __init__(self, node: Node, done_frames: DoneFrames) -> None:
        self._node = node
        self._publisher = node.create_publisher(Image, "~/annotated", 1)
        self._done_frames = done_frames
        self._causes = CauseFollower()
        self._frames: Sequence[Frame] = ()
        self._news: tuple[Status, ShownCause | None] | None = None

    def hear(self, update: Update) -> None:
        self._frames = update.frames or self._frames
        self._news = update.status, self._causes.follow(update)

    def publish(self) -> None:
        news, self._news = self._news, None
        if news is None or not self._publisher.get_subscription_count():
            return
        status, cause = news
        pixels = overlay(_decoded(self._frames), status)
        if cause:
            pixels = self._with_cause(pixels, cause)
        self._publisher.publish(to_image(pixels, status.stamp_ns))

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)

    def _with_cause(self, pixels: Pixels, cause: ShownCause) -> Pixels:
        region, jpegs = cause.diagnosis.region, self._done_frames.get(cause.wording, {})
        camera = region.camera if region else next(iter(jpegs), "")
        then = _decoded(frame for frame in cause.frames if frame.camera == camera)
        done = decode(jpegs[camera]) if camera in jpegs else None
        return cause_panel(pixels, cause.diagnosis, then[0] if then else None, done)


def _decoded(frames: Iterable[Frame]) -> list[Pixels]:
    images = []
    for frame in frames:
        with suppress(StageGuardError):  # The status says what is wrong with it.
            images.append(frame.load())
    return images

"""Camera and joint messages in, samples out. It reads no pixels, so callbacks can use it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stageguard_ros.core.errors import listing
from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Pixels, Sample
from stageguard_ros.sensors.clock import StampClock
from stageguard_ros.sensors.compressed_images import compressed_size, decode_compressed
from stageguard_ros.sensors.joint_disputes import JointDisputes
from stageguard_ros.sensors.raw_images import decode_raw
from stageguard_ros.sensors.video_decoder import Packet, Picture
from stageguard_ros.sensors.video_messages import VIDEO_TYPES, is_raw, label_of, video_codec

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
JOINT_STATE = "sensor_msgs/msg/JointState"
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, *VIDEO_TYPES)

_STREAMS_KEPT = 64


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp if hasattr(message, "header") else message.timestamp
    return int(stamp.sec) * NS_PER_S + int(stamp.nanosec)


def decode(message: Any, side: int = 0) -> Pixels:
    """A still image. Video needs every packet, and so a `VideoDecoder`."""
    if is_raw(message):
        return decode_raw(message, side)
    return decode_compressed(message.data, label_of(message), side)


def video_packet(message: Any, received_ns: int) -> Packet | None:
    """None for a still image."""
    codec = video_codec(message)
    return Packet(codec, bytes(message.data), stamp_ns(message), received_ns) if codec else None


def resolution(message: Any) -> str:
    """Of a still image. Empty if it cannot be told."""
    size = (message.width, message.height) if is_raw(message) else compressed_size(message.data)
    return f"{size[0]}x{size[1]}" if size else ""


def unnamed_positions(topic: str) -> str:
    return f"{topic} sends positions without names; fill in `name` in its publisher"


class Intake:
    def __init__(self, needed_joints: frozenset[str] = frozenset()) -> None:
        """With no `needed_joints`, all are."""
        self._needed = needed_joints
        self.clock = StampClock()
        self.disputes = JointDisputes(needed_joints)
        self.unusable: dict[str, str] = {}  # Why a topic's joint states were passed over.
        self._last_stamps: dict[tuple[str, ...], int] = {}
        # Joints wait here until a camera has set the clock.
        self._early: dict[tuple[str, ...], tuple[str, Any, int]] = {}

    def image(self, camera: str, topic: str, message: Any, received_ns: int) -> list[Sample]:
        load = partial(decode, message)
        return self._frame(camera, topic, stamp_ns(message), received_ns, load, load)

    def picture(self, camera: str, topic: str, picture: Picture) -> list[Sample]:
        problem = picture.problem and f"camera {camera}: {picture.problem}"
        times_ns = picture.stamp_ns, picture.received_ns
        return self._frame(camera, topic, *times_ns, picture.load, problem=problem)

    def needs(self, message: Any) -> bool:
        return not self._needed or not self._needed.isdisjoint(message.name)

    def joints(self, topic: str, message: Any, received_ns: int) -> list[Sample]:
        names = tuple(message.name)
        if not names and len(message.position):
            self.unusable[topic] = unnamed_positions(topic)
            return []
        if not self.needs(message):  # Its clock is no concern. Its names may explain a mismatch.
            by_arrival_ns = received_ns + self.clock.offset_ns
            return [JointSample(by_arrival_ns, names[:MAX_JOINTS], ())] if self.clock.is_set else []
        if len(names) > MAX_JOINTS or len(message.position) != len(names):
            self.unusable[topic] = (
                f"{topic} sends {len(message.position)} positions for {len(names)} names; "
                f"send one for each, and at most {MAX_JOINTS}"
            )
            return []
        self.disputes.hear(topic, names, message.position, received_ns)
        if not self.clock.is_set:
            if len(self._early) < _STREAMS_KEPT:
                self._early[(topic, *names)] = (topic, message, received_ns)
            return []
        return self._positions(topic, message, received_ns)

    def _positions(self, topic: str, message: Any, received_ns: int) -> list[Sample]:
        names, stamp = tuple(message.name), stamp_ns(message)
        if self._repeats((topic, *names), stamp):
            return []
        part = f" ({listing(sorted(names), 2)})"
        time_ns = self.clock.convert(topic, stamp, received_ns, part)
        return [JointSample(time_ns, names, message.position, message.effort)]

    def _frame(
        self,
        camera: str,
        topic: str,
        stamp: int,
        received_ns: int,
        load: Callable[[], Pixels],
        load_small: Callable[[int], Pixels] | None = None,
        problem: str = "",
    ) -> list[Sample]:
        if self._repeats((topic, camera), stamp):
            return []
        time_ns = self.clock.convert(topic, stamp, received_ns)
        early, self._early = self._early.values(), {}
        joints = [sample for waiting in early for sample in self._positions(*waiting)]
        problem = self.disputes.problem(received_ns) or problem
        return [*joints, Frame(camera, time_ns, load, load_small, problem)]

    def _repeats(self, stream: tuple[str, ...], stamp: int) -> bool:
        """A stream whose stamps have stopped is silent, whichever clock it is on."""
        last = self._last_stamps.pop(stream, None)
        self._last_stamps[stream] = stamp
        if len(self._last_stamps) > _STREAMS_KEPT:
            del self._last_stamps[next(iter(self._last_stamps))]
        return stamp != 0 and stamp == last

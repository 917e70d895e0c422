"""Camera and joint messages in, samples out. It reads no pixels, so callbacks can use it."""

from functools import partial
from typing import Any

from stageguard_ros.core.errors import listing
from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample, Pixels, Sample
from stageguard_ros.sensors.clock import StampClock
from stageguard_ros.sensors.compressed_images import compressed_size, decode_compressed
from stageguard_ros.sensors.raw_images import decode_raw

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
JOINT_STATE = "sensor_msgs/msg/JointState"

_STREAMS_KEPT = 64


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS_PER_S + int(message.header.stamp.nanosec)


def decode(message: Any, side: int = 0) -> Pixels:
    if hasattr(message, "encoding"):
        return decode_raw(message, side)
    return decode_compressed(message.data, message.format, side)


def resolution(message: Any) -> str:
    """Empty if it cannot be told."""
    is_raw = hasattr(message, "encoding")
    size = (message.width, message.height) if is_raw else compressed_size(message.data)
    return f"{size[0]}x{size[1]}" if size else ""


class Intake:
    def __init__(self, needed_joints: frozenset[str] = frozenset()) -> None:
        """With no `needed_joints`, all are."""
        self._needed = needed_joints
        self.clock = StampClock()
        self._last_stamps: dict[tuple[str, ...], int] = {}
        # Joints wait here until a camera has set the clock.
        self._early: dict[tuple[str, ...], tuple[str, Any, int]] = {}

    def image(self, camera: str, topic: str, message: Any, received_ns: int) -> list[Sample]:
        if self._repeats((topic, camera), message):
            return []
        time_ns = self.clock.convert(topic, stamp_ns(message), received_ns)
        early, self._early = self._early.values(), {}
        joints = [sample for waiting in early for sample in self.joints(*waiting)]
        load = partial(decode, message)
        return [*joints, Frame(camera, time_ns, load, load)]

    def needs(self, message: Any) -> bool:
        return not self._needed or not self._needed.isdisjoint(message.name)

    def joints(self, topic: str, message: Any, received_ns: int) -> list[Sample]:
        names = tuple(message.name)
        if not self.needs(message):  # Its clock is no concern. Its names may explain a mismatch.
            by_arrival_ns = received_ns + self.clock.offset_ns
            return [JointSample(by_arrival_ns, names[:MAX_JOINTS], ())] if self.clock.is_set else []
        if len(names) > MAX_JOINTS or len(message.position) != len(names):
            self.clock.notes[topic] = (
                f"{topic} sends {len(message.position)} positions for {len(names)} names; "
                f"send one for each, and at most {MAX_JOINTS}"
            )
            return []
        if not self.clock.is_set:
            if len(self._early) < _STREAMS_KEPT:
                self._early[(topic, *names)] = (topic, message, received_ns)
            return []
        if self._repeats((topic, *names), message):
            return []
        part = f" ({listing(sorted(names), 2)})"
        time_ns = self.clock.convert(topic, stamp_ns(message), received_ns, part)
        return [JointSample(time_ns, names, message.position, message.effort)]

    def _repeats(self, stream: tuple[str, ...], message: Any) -> bool:
        """A stream whose stamps have stopped is silent, whichever clock it is on."""
        stamp = stamp_ns(message)
        last = self._last_stamps.pop(stream, None)
        self._last_stamps[stream] = stamp
        if len(self._last_stamps) > _STREAMS_KEPT:
            del self._last_stamps[next(iter(self._last_stamps))]
        return stamp != 0 and stamp == last

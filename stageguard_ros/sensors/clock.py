"""Puts the stamps of several sensors on one clock: that of the first camera heard."""

from stageguard_ros.core.samples import NS_PER_S

# A smaller offset could be a real delay, and a delayed stream must not pass for a fresh one.
_OTHER_CLOCK_NS = 30 * NS_PER_S
_SUSPECT_NS = NS_PER_S


class StampClock:
    """`notes` says, by topic, what had to be corrected or looks wrong."""

    def __init__(self) -> None:
        self.notes: dict[str, str] = {}
        self.offset_ns = 0  # The reference's stamp less its time of arrival.
        self._reference = ""
        self._reference_ns = 0
        self._skewed_since: dict[str, int] = {}

    @property
    def is_set(self) -> bool:
        return bool(self._reference)

    def convert(self, topic: str, stamp_ns: int, received_ns: int, part: str = "") -> int:
        """The first call must be for a camera, which becomes the reference.

        `part` tells apart the publishers of one topic, each of which has its own clock.
        """
        self._reference = self._reference or topic
        if not stamp_ns:
            self.notes[topic] = f"{topic} has zero stamps; its times of arrival are used"
        if topic == self._reference:
            self._reference_ns = stamp_ns or received_ns
            self.offset_ns = self._reference_ns - received_ns
            return self._reference_ns
        by_arrival_ns = received_ns + self.offset_ns
        if not stamp_ns:
            return by_arrival_ns
        # After a paused bag only the second term is small; after a camera's outage, the first.
        skew_ns = min(stamp_ns - by_arrival_ns, stamp_ns - self._reference_ns, key=abs)
        if abs(skew_ns) <= _SUSPECT_NS:
            self._skewed_since.pop(topic + part, None)
            return stamp_ns
        other_clock = abs(skew_ns) > _OTHER_CLOCK_NS
        # When time jumps, one stream always jumps first. That is no skew unless it lasts.
        if self._skewed_since.setdefault(topic + part, self._reference_ns) != self._reference_ns:
            fix = "its times of arrival are used" if other_clock else "synchronise their clocks"
            self.notes.setdefault(
                topic,
                f"the stamps of {topic}{part} are {skew_ns / NS_PER_S:+.1f} s from those of "
                f"{self._reference}; {fix}",
            )
        return by_arrival_ns if other_clock else stamp_ns


def signal_time_ns(stamp_ns: int, received_ns: int, frame_ns: int, frame_received_ns: int) -> int:
    """When a reading was taken, on the clock of the frame that arrived next.

    Its arrival stands in for a stamp that is zero, on another clock, or in the future.
    """
    latency_ns = frame_received_ns - frame_ns
    # A short one is the camera's own delay. Taking it off would show a frame its future.
    by_arrival_ns = received_ns - (0 if 0 <= latency_ns < _SUSPECT_NS else latency_ns)
    latest_ns = max(by_arrival_ns, frame_ns) + _SUSPECT_NS
    is_plausible = by_arrival_ns - _OTHER_CLOCK_NS <= stamp_ns <= latest_ns
    return stamp_ns if stamp_ns and is_plausible else by_arrival_ns

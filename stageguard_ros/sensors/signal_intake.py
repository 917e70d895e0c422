"""Messages of any type in, readings of signals out, on the cameras' clock."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from stageguard_ros.core.samples import Frame, Sample, SignalSample
from stageguard_ros.core.signals import SignalSource, by_topic
from stageguard_ros.sensors.clock import signal_time_ns
from stageguard_ros.sensors.intake import stamp_ns
from stageguard_ros.sensors.signal_values import from_message

_WAITING_KEPT = 2048  # For each topic, while the cameras are silent.


class SignalIntake:
    """Readings wait for the next frame, whose stamp and arrival relate the two clocks anew.

    So a frame is judged with what arrived before it, in a bag and live alike, and not with whatever
    else comes before the inference thread wakes.
    """

    def __init__(self, sources: Mapping[str, SignalSource]) -> None:
        self.topics = by_topic(sources)
        # Each with its time of arrival. A failure has none, as it holds from the next frame.
        self._waiting: dict[str, deque[tuple[SignalSample, int | None]]] = defaultdict(
            lambda: deque(maxlen=_WAITING_KEPT)
        )
        self._last_stamps: dict[str, int] = {}

    def hear(self, topic: str, message: Any, received_ns: int) -> None:
        sources, stamp = self.topics[topic], _stamp_ns(message)
        sample = from_message(stamp, message, sources)
        names = (*sample.values, *sample.problems)
        # A driver whose stamps have stopped is repeating an old reading.
        is_repeat = stamp and all(self._last_stamps.get(name) == stamp for name in names)
        self._last_stamps.update(dict.fromkeys(names, stamp))
        if not is_repeat or any(sources[name].is_latched for name in names):
            self._waiting[topic].append((sample, received_ns))

    def fail(self, topic: str, problem: str) -> None:
        """The topic's signals have no value until its next message."""
        names = self.topics[topic]
        self._waiting[topic].append((SignalSample(0, {}, dict.fromkeys(names, problem)), None))

    def before(self, heard: Sequence[Sample], frame_received_ns: int) -> list[Sample]:
        """What an image message gave, if it ends in a frame with the waiting readings before it."""
        if not heard or not isinstance(heard[-1], Frame):
            return [*heard]
        frame_ns = heard[-1].stamp_ns
        samples: list[Sample] = []
        for waiting in self._waiting.values():
            for sample, received_ns in waiting:
                time_ns = frame_ns
                if received_ns is not None:
                    time_ns = signal_time_ns(
                        sample.stamp_ns, received_ns, frame_ns, frame_received_ns
                    )
                samples.append(replace(sample, stamp_ns=time_ns))
            waiting.clear()
        return [*samples, *heard]


def _stamp_ns(message: Any) -> int:
    """Zero for a message with no standard header."""
    try:
        return stamp_ns(message) if hasattr(message, "header") else 0
    except AttributeError:
        return 0

"""The node's entry in `/diagnostics`. It outlives every change of lifecycle state."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from stageguard_ros.core.events import Kind, State, Status, Update

_PERIOD_S = 0.45
_LATELY_S = 5.0
_INCIDENTS_KEPT = 8


class Diagnostics:
    """A report goes out when it has changed, and otherwise twice a second."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._incidents: deque[tuple[float, str]] = deque(maxlen=_INCIDENTS_KEPT)
        self._last: tuple[object, float] = None, 0.0

    def note(self, incident: str) -> None:
        """For what is over too soon to be seen. It stays for a while. Any thread may call this."""
        self._incidents.append((time.monotonic(), incident))

    def hear(self, update: Update) -> None:
        for event in update.transitions:
            if event.kind is Kind.BLIND:
                self.note(event.reason)

    def report_idle(self, problem: str, is_error: bool) -> None:
        level = DiagnosticStatus.ERROR if is_error else DiagnosticStatus.WARN
        self._publish(level, [problem], {}, None)

    def report(self, status: Status, values: Mapping[str, object], warnings: Sequence[str]) -> None:
        since_s = time.monotonic() - _LATELY_S
        lately = [text for at_s, text in self._incidents.copy() if at_s > since_s]
        lately = [f"lately: {text}" for text in dict.fromkeys(lately) if text != status.reason]
        level = DiagnosticStatus.OK
        if status.state is State.UNKNOWN:
            level = DiagnosticStatus.ERROR
        elif warnings or lately or status.state is State.STALLED:
            level = DiagnosticStatus.WARN
        place = {"state": status.state.value}
        place |= {name: getattr(status, name) for name in ("stage", "task", "episode_id")}
        texts = [*dict.fromkeys([status.reason or status.state.value, *warnings, *lately])]
        self._publish(level, texts, {**place, **values}, place)

    def _publish(
        self, level: bytes, texts: Sequence[str], values: Mapping[str, object], place: object
    ) -> None:
        gist, now_s = (level, texts, place), time.monotonic()
        if gist == self._last[0] and now_s - self._last[1] < _PERIOD_S:
            return
        self._last = gist, now_s
        report = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: monitor",
            hardware_id=str(values.get("backend", "")),
            message="; ".join(texts),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[report])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

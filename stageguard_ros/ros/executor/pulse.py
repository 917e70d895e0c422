"""Whether a skill server lives. DDS goes on listing a killed one for many seconds."""

import time
from typing import Any

from rclpy.node import Node

from stageguard_ros.action import RunSkill

_PERIOD_S = 0.1
_RETRY_S = 0.5
_BEATS = 2  # A server that blocks while a skill runs may still answer once before it begins.
_GRACE_S = 1.0


class Pulse:
    """It asks for the result of a goal that never was, which any action server answers at once."""

    def __init__(self, node: Node, action: str) -> None:
        self._kind = RunSkill.Impl.GetResultService
        self._client = node.create_client(self._kind, f"{action}/_action/get_result")
        self._open: list[Any] = []
        self.begin()

    @property
    def is_beating(self) -> bool:
        """Whether the server has answered while this goal ran. If not, silence says nothing."""
        return self._beats >= _BEATS

    @property
    def silent_s(self) -> float:
        """Counted in requests, so that a pause of this process is not blamed on the server."""
        return max(0, len(self._open) - 1) * _RETRY_S

    @property
    def is_gone(self) -> bool:
        """It has left the graph, and a result that it sent on its way out has had time to come."""
        return self._unlisted_s > _GRACE_S

    def begin(self) -> None:
        self._beats = 0
        self._asked_s = time.monotonic()
        self._listed_s: float | None = None
        self._unlisted_s = 0.0
        self._forget()

    def take(self) -> bool:
        """Call this often. True when an answer ends a silence, so it may be from a new server."""
        now_s = time.monotonic()
        if self._client.service_is_ready():
            self._listed_s = now_s
        self._unlisted_s = now_s - (self._listed_s or now_s)
        if any(reply.done() for reply in self._open):
            was_silent = self.silent_s > 0
            self._beats += 1
            self._forget()
            return was_silent
        may_ask = self.is_beating or not self._open  # More would fill a blocked server's queue.
        if may_ask and now_s - self._asked_s > (_RETRY_S if self._open else _PERIOD_S):
            self._open.append(self._client.call_async(self._kind.Request()))
            self._asked_s = now_s
        return False

    def _forget(self) -> None:
        while self._open:
            self._client.remove_pending_request(self._open.pop())

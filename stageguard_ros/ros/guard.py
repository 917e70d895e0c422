"""The one place that keeps a failing callback from ending a node.

rclpy lets any exception out of `spin_once`, its own lifecycle and parameter services' too, and
leaves the request unanswered.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakSet

from rcl_interfaces.msg import SetParametersResult
from rclpy.executors import SingleThreadedExecutor, await_or_execute
from rclpy.node import Node
from rclpy.service import Service

from stageguard_ros.core.errors import StageGuardError, brief
from stageguard_ros.files.text import legible

_LOG_PERIOD_S = 1.0

_log = logging.getLogger(__name__)


def describe(error: Exception) -> str:
    """In words that a ROS string can carry."""
    known = isinstance(error, StageGuardError | OSError)
    return legible(brief(str(error) if known else f"{type(error).__name__}: {error}"))


class Guard(SingleThreadedExecutor):
    """Spins a node. What fails is logged and given to `note`, and a request is then refused.

    It covers every service, action, subscription and timer, whenever that was created.
    """

    def __init__(self, node: Node, note: Callable[[str], None] = lambda _: None) -> None:
        super().__init__(context=node.context)
        self.add_node(node)
        self._node = node
        self._note = note
        self._entity: Any = None
        self._answering = WeakSet[Service]()
        self._logged_s = 0.0

    def spin_once(self, timeout_sec: float | None = None) -> None:
        self._entity = None
        try:
            super().spin_once(timeout_sec)
        except Exception as error:
            if not self.context.ok():
                raise
            self._release(self._entity)
            self._report(_name(self._entity), error)

    def wait_for_ready_callbacks(self, *args: Any, **kwargs: Any) -> Any:
        task, entity, node = super().wait_for_ready_callbacks(*args, **kwargs)
        if isinstance(entity, Service) and entity not in self._answering:
            self._answering.add(entity)
            entity.callback = partial(self._answer, _name(entity), entity.callback)
        self._entity = entity
        return task, entity, node

    @contextmanager
    def catching(self, what: str) -> Iterator[None]:
        """For a step that must not take the rest of its callback with it."""
        try:
            yield
        except Exception as error:
            self._report(what, error)

    async def _answer(self, name: str, serve: Any, request: Any, response: Any) -> Any:
        try:
            return await await_or_execute(serve, request, response)
        except Exception as error:
            return _refusal(request, type(response)(), self._report(name, error))

    def _release(self, entity: Any) -> None:
        """After a message that it cannot convert, rclpy leaves the callback group locked."""
        if entity is not None and entity._executor_event:
            entity._executor_event = False
            entity.callback_group.ending_execution(entity)

    def _report(self, what: str, error: Exception) -> str:
        _log.debug("%s failed", what, exc_info=error)
        self._note(text := f"{what} failed: {describe(error)}")
        if time.monotonic() - self._logged_s > _LOG_PERIOD_S:
            self._logged_s = time.monotonic()
            self._node.get_logger().error(text)
        return text


def _name(entity: Any) -> str:
    if isinstance(entity, Service):
        return f"a request to {entity.srv_name}"
    return f"a message on {entity.topic_name}" if hasattr(entity, "topic_name") else "a callback"


def _refusal(request: Any, response: Any, reason: str) -> Any:
    """A new response says that it did not succeed. This adds why, where it has a field for that."""
    refused = SetParametersResult(successful=False, reason=reason)
    if hasattr(response, "message"):
        response.message = reason
    elif hasattr(response, "results"):
        response.results = [refused] * len(request.parameters)
    elif isinstance(getattr(response, "result", None), SetParametersResult):
        response.result = refused
    return response

"""The action that watches one stage."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future

from stageguard_ros.action import WatchStage
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import State, Update
from stageguard_ros.core.execution.watch import Conclusion, Ending, Watch
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.ros.monitor.services import INACTIVE


@dataclass(frozen=True)
class _Goal:
    handle: Any
    watch: Watch
    since_s: float
    ended: Future


class WatchServer:
    """`hear` may be called on any thread. All else happens on the node's executor."""

    def __init__(self, node: Node, monitor: Monitor, is_active: Callable[[], bool]) -> None:
        self._node = node
        self._monitor = monitor
        self._is_active = is_active
        self._goal: _Goal | None = None
        self._updates: deque[Update] = deque()
        self._wake = node.create_guard_condition(self._work)
        self._server = ActionServer(
            node, WatchStage, "~/watch_stage", self._execute, cancel_callback=self._cancel
        )

    def hear(self, update: Update) -> None:
        self._updates.append(update)
        self._wake.trigger()

    def close(self) -> None:
        self._server.destroy()
        self._node.destroy_guard_condition(self._wake)

    async def _execute(self, handle: Any) -> Any:
        stage, ended = handle.request.stage, Future(executor=self._node.executor)
        conclusion = self._begin(handle, ended) or await ended
        if conclusion.ending is Ending.DONE:
            handle.succeed()
        elif conclusion.ending is Ending.CANCELLED:
            handle.canceled()
        else:
            handle.abort()
        return WatchStage.Result(
            outcome=conclusion.ending.value,
            stage=conclusion.stage or stage,
            reason=conclusion.reason,
            event_id=conclusion.event_id,
            cause=conclusion.cause,
            cause_text=conclusion.cause_text,
        )

    def _begin(self, handle: Any, ended: Future) -> Conclusion | None:
        """A goal that cannot begin leaves the one before it alone."""
        if not self._is_active():
            return Conclusion(Ending.BLIND, "", INACTIVE)
        self._work()
        try:
            armed = self._monitor.arm(handle.request.stage)
        except StageGuardError as error:
            return Conclusion(Ending.REFUSED, "", str(error))
        self._end(Conclusion(Ending.PREEMPTED, "", "a newer goal has taken over"))
        self._goal = _Goal(handle, Watch(armed), time.monotonic(), ended)
        return None

    def _cancel(self, handle: Any) -> Any:
        self._wake.trigger()  # By then the goal is marked as cancelling.
        return CancelResponse.ACCEPT

    def _work(self) -> None:
        while self._updates:
            update, goal = self._updates.popleft(), self._goal
            if goal is None:
                continue
            if conclusion := goal.watch.conclusion(update, time.monotonic() - goal.since_s):
                self._end(conclusion)
                continue
            status = update.status
            if goal.watch.is_past(update):  # It shows only that the monitor lives.
                status = replace(goal.watch.armed, state=State.UNKNOWN)
            elif not update.needs_skill:  # So the skill of a stage that is done never starts.
                status = replace(status, state=State.UNKNOWN)
            numbers = {"stage_progress": status.stage_progress, "probability": status.probability}
            goal.handle.publish_feedback(WatchStage.Feedback(state=status.state.value, **numbers))
        if self._goal and self._goal.handle.is_cancel_requested:
            self._end(Conclusion(Ending.CANCELLED, ""))

    def _end(self, conclusion: Conclusion) -> None:
        if goal := self._goal:
            self._goal = None
            self._monitor.disarm(goal.watch.armed.attempt)
            goal.ended.set_result(conclusion)
            self._wake.trigger()  # The executor resumes a waiting task only when it wakes.

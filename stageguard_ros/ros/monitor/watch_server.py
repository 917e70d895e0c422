"""The action that watches one stage."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from stageguard_ros.action import WatchStage
from stageguard_ros.core.errors import brief
from stageguard_ros.core.events import State, Update
from stageguard_ros.core.execution.watch import Conclusion, Ending, Watch
from stageguard_ros.core.limits import MAX_TEXT_CHARACTERS
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.ros.guard import describe
from stageguard_ros.ros.monitor.services import INACTIVE, Served

_FETCH_S = 1.0  # A client asks for the result only once it has heard that the goal was accepted.


@dataclass(frozen=True)
class _Goal:
    handle: Any
    monitor: Monitor
    watch: Watch
    since_s: float
    ended: Future


class WatchServer:
    """It outlives a clean-up, so that results can still be fetched.

    `hear` may be called on any thread. All else happens on the node's executor.
    """

    def __init__(self, node: Node, served: Callable[[], Served | None]) -> None:
        self._node = node
        self._served = served
        self._goal: _Goal | None = None
        self._busy_s = -math.inf
        self._verdict = GoalResponse.ACCEPT
        self._updates: deque[Update] = deque()
        self._wake = node.create_guard_condition(self._work)
        self._server = ActionServer(
            node,
            WatchStage,
            "~/watch_stage",
            self._execute,
            goal_callback=self._consider,
            cancel_callback=self._cancel,
        )

    @property
    def owes_results(self) -> bool:
        return time.monotonic() - self._busy_s < _FETCH_S

    def hear(self, update: Update) -> None:
        self._updates.append(update)
        self._wake.trigger()

    def reject_goals(self) -> None:
        self._verdict = GoalResponse.REJECT

    def end_open_goal(self, reason: str) -> None:
        """For when its monitor has said all that it will."""
        self._work()
        self._end(Conclusion(Ending.BLIND, "", reason))

    def _consider(self, request: Any) -> Any:
        if self._verdict == GoalResponse.ACCEPT:
            self._busy_s = time.monotonic()
        return self._verdict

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
            stage=conclusion.stage or brief(stage, MAX_TEXT_CHARACTERS),
            reason=conclusion.reason,
            event_id=conclusion.event_id,
            cause=conclusion.cause,
            cause_text=conclusion.cause_text,
        )

    def _begin(self, handle: Any, ended: Future) -> Conclusion | None:
        """A goal that cannot begin leaves the one before it alone."""
        if not (served := self._served()):
            return Conclusion(Ending.BLIND, "", INACTIVE)
        self._work()
        try:
            armed = served.monitor.arm(handle.request.stage)
        except Exception as error:  # rclpy would abort the goal with no outcome.
            return Conclusion(Ending.REFUSED, "", describe(error))
        self._end(Conclusion(Ending.PREEMPTED, "", "a newer goal has taken over"))
        self._goal = _Goal(handle, served.monitor, Watch(armed), time.monotonic(), ended)
        return None

    def _cancel(self, handle: Any) -> Any:
        self._wake.trigger()  # By then the goal is marked as cancelling.
        return CancelResponse.ACCEPT

    def _work(self) -> None:
        while self._updates:
            update, goal = self._updates.popleft(), self._goal
            if goal is None:
                continue
            # An inactive monitor sends no more updates, so sight is not worth waiting for.
            waited_s = time.monotonic() - goal.since_s if self._served() else math.inf
            if conclusion := goal.watch.conclusion(update, waited_s):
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
            self._goal, self._busy_s = None, time.monotonic()
            goal.ended.set_result(conclusion)
            self._wake.trigger()  # The executor resumes a waiting task only when it wakes.
            goal.monitor.disarm(goal.watch.armed.attempt)

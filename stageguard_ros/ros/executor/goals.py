"""Action goals that can be polled, and cancelled at any moment."""

import time
from typing import Any

from action_msgs.msg import GoalStatus

from stageguard_ros.action import RunSkill, WatchStage
from stageguard_ros.core.events import State
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.plan.task import Task


class _Goal:
    """What comes back belongs to this goal alone, so nothing old or repeated can reach it."""

    def __init__(self, client: Any, request: Any) -> None:
        self.is_over = False
        self._response: Any = None  # It stays None for a goal that was rejected.
        self._handle: Any = None
        self._cancelled = False
        client.send_goal_async(request, self._hear).add_done_callback(self._accepted)

    def cancel(self) -> None:
        if self._handle and not self._cancelled and not self.is_over:
            self._handle.cancel_goal_async()
        self._cancelled = True

    def ask_for_result(self) -> None:
        if self._handle:
            self._handle.get_result_async().add_done_callback(self._finished)

    def _hear(self, message: Any) -> None:
        pass

    def _accepted(self, future: Any) -> None:
        if not (handle := future.result()).accepted:
            self.is_over = True
            return
        self._handle = handle
        self.ask_for_result()
        if self._cancelled:
            handle.cancel_goal_async()

    def _finished(self, future: Any) -> None:
        self._response, self.is_over = future.result(), True


class WatchGoal(_Goal):
    def __init__(self, client: Any, stage: str, silence_s: float) -> None:
        self.can_see = False
        self.went_silent = False
        self._stage = stage
        self._silence_s = silence_s
        self._heard_s = time.monotonic()
        super().__init__(client, WatchStage.Goal(stage=stage))

    def conclusion(self) -> Conclusion | None:
        """None while the watch goes on. Silence counts as blindness."""
        if self._response:
            result = self._response.result
            ending = Ending(result.outcome or Ending.BLIND)  # A restarted server knows no outcome.
            details = result.reason, result.event_id, result.cause, result.cause_text
            return Conclusion(ending, result.stage or self._stage, *details)
        if time.monotonic() - self._heard_s > self._silence_s:
            self.went_silent = True
            return Conclusion(Ending.BLIND, self._stage, "the monitor is silent")
        return None

    def _hear(self, message: Any) -> None:
        self._heard_s = time.monotonic()
        self.can_see = message.feedback.state != State.UNKNOWN.value


class SkillGoal(_Goal):
    def __init__(self, client: Any, task: Task, stage: str, retry: int, cause: str) -> None:
        leaf = task.leaves[task.index(stage)]
        name = leaf.written_name
        groups = [g.name for g in task.walk() if g.stages and name in (s.name for s in g.walk())]
        request = RunSkill.Goal(
            stage=name,
            instruction=leaf.instruction,
            groups=groups,
            retry=retry,
            cause=cause,
            repetition=leaf.repetition,
        )
        super().__init__(client, request)

    @property
    def failure(self) -> str:
        """A skill that succeeds has proved nothing, and the watch goes on."""
        if not self.is_over or self._cancelled:
            return ""
        if self._response is None:
            return "the goal was rejected"
        if self._response.status == GoalStatus.STATUS_UNKNOWN:
            return "its server has restarted, and knows nothing of the goal"
        succeeded = self._response.status == GoalStatus.STATUS_SUCCEEDED
        return "" if succeeded else self._response.result.message or "the goal was aborted"

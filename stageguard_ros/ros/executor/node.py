"""Runs a task's skills one after another, and switches on the monitor's word."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from stageguard_ros.action import RunSkill, WatchStage
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.ros import parameters
from stageguard_ros.ros.executor.goals import SkillGoal, WatchGoal
from stageguard_ros.ros.executor.pulse import Pulse
from stageguard_ros.ros.executor.settings import ExecutorSettings
from stageguard_ros.ros.guard import Guard
from stageguard_ros.ros.interrupts import Interrupts
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.srv import SetPlan

_SPIN_S = 0.02
_RETRY_S = 0.2
_SKILL_SILENCE_S = 2.0


class SkillExecutor:
    """No skill runs unless the monitor is watching, and no two ever run at once."""

    def __init__(self, node: Node, is_interrupted: Callable[[], bool]) -> None:
        parameters.declare(node, [ExecutorSettings])
        parameters.warn_of_unknown(node)
        self._settings = settings = parameters.read(node, ExecutorSettings)
        self._task = Bundle.find(settings.model).task(settings.task)
        self._log = node.get_logger()
        self._is_interrupted = is_interrupted
        self._executor = Guard(node)
        self._actions = {
            stage.name: settings.skill_action.replace("{stage}", stage.written_name)
            for stage in self._task.leaves
        }
        names = dict.fromkeys(self._actions.values())
        try:
            self._skills = {name: ActionClient(node, RunSkill, name) for name in names}
            self._pulses = {name: Pulse(node, name) for name in names}
            self._watches = ActionClient(node, WatchStage, f"{settings.monitor}/watch_stage")
            self._plans = node.create_client(SetPlan, f"{settings.monitor}/set_plan")
        except Exception as error:  # rclpy has several, with no common base.
            raise StageGuardError(f"{error}; correct skill_action or monitor") from error
        self._plan_is_set = False
        self._running_s = 0.0  # How long the latest skill ran.

    def run(self) -> None:
        """Returns when the plan is done, and raises if it fails."""
        for name, client in self._skills.items():
            if not self._until(client.server_is_ready, self._settings.patience_s):
                raise StageGuardError(f"nothing serves {name}; start your skill server")
        executive = Executive(self._task, self._settings.retries, self._settings.patience_s)
        last = None
        while stage := executive.stage:
            started_s, self._running_s = time.monotonic(), 0.0
            conclusion = self._set_plan(stage.name) or self._attempt(
                stage.name, executive.retry, executive.cause
            )
            if conclusion != last:
                self._log.info(conclusion.describe())
            if conclusion.ending is Ending.BLIND:
                self._until(lambda: False, _RETRY_S)
            executive.conclude(last := conclusion, time.monotonic() - started_s - self._running_s)
        if executive.failure:
            raise StageGuardError(f"the task failed at {executive.failure}")
        self._log.info(f"Task '{self._task.name}' is done")

    def _set_plan(self, stage: str) -> Conclusion | None:
        """At the start, and after a silence, since a restarted monitor may have another plan."""
        if self._plan_is_set:
            return None
        response = None
        if self._plans.service_is_ready() and self._watches.server_is_ready():
            text = json.dumps(self._task.to_dict(), ensure_ascii=False)
            future = self._plans.call_async(SetPlan.Request(task_yaml=text))
            self._until(future.done, self._settings.silence_s)
            response = future.result()
        if response is None or response.inactive:
            return Conclusion(
                Ending.BLIND, stage, f"waiting for the monitor {self._settings.monitor}"
            )
        if not response.success:
            return Conclusion(Ending.REFUSED, stage, response.message)
        if response.message:
            self._log.warning(response.message)
        self._plan_is_set = True
        return None

    def _attempt(self, stage: str, retry: int, cause: str) -> Conclusion:
        watch, skill = WatchGoal(self._watches, stage, self._settings.silence_s), None
        try:
            self._until(lambda: watch.conclusion() or watch.can_see)
            if conclusion := watch.conclusion():
                return conclusion
            self._log.info(f"{stage}: running")
            action = self._actions[stage]
            skill = running = SkillGoal(self._skills[action], self._task, stage, retry, cause)
            self._pulses[action].begin()
            started_s = time.monotonic()
            self._until(
                lambda: watch.conclusion() or running.failure or self._is_lost(running, action)
            )
            self._running_s = time.monotonic() - started_s
            return watch.conclusion() or Conclusion(Ending.SKILL_FAILED, stage, running.failure)
        finally:
            self._plan_is_set = not watch.went_silent
            watch.cancel()
            if skill:
                self._stop(skill, stage)

    def _is_lost(self, skill: SkillGoal, action: str) -> bool:
        """A server that is silent for `stop_s` could not stop the robot in time either."""
        if skill.is_over:
            return False
        pulse = self._pulses[action]
        if pulse.take():
            skill.ask_for_result()  # A server that has restarted never heard the first request.
        if pulse.silent_s >= self._settings.silence_s:
            self._log.warning(f"The server of {action} does not answer", throttle_duration_sec=5)
        return pulse.is_gone or pulse.silent_s >= max(self._settings.stop_s, _SKILL_SILENCE_S)

    def _stop(self, skill: SkillGoal, stage: str) -> None:
        action, stop_s = self._actions[stage], self._settings.stop_s
        skill.cancel()
        self._spin(lambda: skill.is_over or self._is_lost(skill, action), stop_s)
        if skill.is_over:
            return
        if (pulse := self._pulses[action]).is_gone or pulse.silent_s:
            problem = f"the server of {action} has died or hung"
            fix = "stop the robot, and see that server's log"
        elif not pulse.is_beating:
            problem = f"the server of {action} has answered nothing, so it has died or blocks"
            fix = "see that server's log, and make it answer requests while a skill runs"
        else:
            problem = f"it has not stopped after {stop_s:g} s"
            fix = "make its server accept cancels and send a result"
        raise StageGuardError(
            f"the skill for '{stage}' may still be moving the robot: {problem}; {fix}"
        )

    def _until(self, condition: Callable[[], Any], limit_s: float = float("inf")) -> bool:
        met = self._spin(lambda: self._is_interrupted() or condition(), limit_s)
        if self._is_interrupted():
            raise KeyboardInterrupt
        return met

    def _spin(self, condition: Callable[[], Any], limit_s: float) -> bool:
        deadline_s = time.monotonic() + limit_s
        while not condition():
            if time.monotonic() > deadline_s:
                return False
            self._executor.spin_once(timeout_sec=_SPIN_S)
        return True


def main() -> int:
    # rclpy's own handler ends the context at once, before the skill could be stopped.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    interrupts, node = Interrupts(abort=False), Node("stageguard_executor")
    try:
        SkillExecutor(node, lambda: interrupts.received).run()
    except KeyboardInterrupt:
        return 130
    except StageGuardError as error:
        node.get_logger().error(str(error))
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())

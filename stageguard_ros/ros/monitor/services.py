"""The services through which an executor commands and asks the monitor."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.events import Update
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.yaml_files import parse_task
from stageguard_ros.ros.monitor.checks import ANSWERS, why_unknown
from stageguard_ros.srv import ArmStage, CheckStage, SetPlan, StartEpisode

INACTIVE = "the monitor is inactive; activate it first"

Handler = Callable[[Any, Any], None]


class Services:
    def __init__(
        self,
        node: Node,
        monitor: Monitor,
        tasks: tuple[Task, ...],
        is_active: Callable[[], bool],
        latest: Callable[[], Update | None],
    ) -> None:
        self._node = node
        self._monitor = monitor
        self._tasks = {task.name: task for task in tasks}
        self._is_active = is_active
        self._latest = latest
        self._services = [
            self._serve(SetPlan, "~/set_plan", self._set_plan),
            self._serve(ArmStage, "~/arm_stage", self._arm_stage),
            self._serve(StartEpisode, "~/start_episode", self._start_episode),
            self._serve(CheckStage, "~/check_stage", self._check_stage),
        ]

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _serve(self, kind: Any, name: str, handle: Handler) -> Any:
        def respond(request: Any, response: Any) -> Any:
            try:
                response.inactive = not self._is_active()
                if response.inactive:
                    raise StageGuardError(INACTIVE)
                handle(request, response)
                response.success = True
            except StageGuardError as error:
                response.message = str(error)
            return response

        return self._node.create_service(kind, name, respond)

    def _set_plan(self, request: Any, response: Any) -> None:
        if bool(request.task_name) == bool(request.task_yaml):
            raise StageGuardError("give either task_name or task_yaml")
        task = parse_task(request.task_yaml) if request.task_yaml else None
        if (task := task or self._tasks.get(request.task_name)) is None:
            raise StageGuardError(
                f"the bundle has no task '{request.task_name}'; it knows {listing(self._tasks)}"
            )
        response.episode_id = self._monitor.start_episode(task=task)
        response.message = "; ".join(self._monitor.warnings)

    def _arm_stage(self, request: Any, response: Any) -> None:
        status = self._monitor.arm(request.stage)
        response.episode_id, response.attempt = status.episode_id, status.attempt

    def _start_episode(self, request: Any, response: Any) -> None:
        response.episode_id = self._monitor.start_episode(request.episode_id)

    def _check_stage(self, request: Any, response: Any) -> None:
        answer = self._monitor.check(request.stage)
        response.answer = ANSWERS[answer]
        if answer is None:
            response.reason = why_unknown(self._latest(), request.stage)

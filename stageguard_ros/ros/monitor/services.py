"""The services through which an executor commands and asks the monitor."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from stageguard_ros.core.errors import StageGuardError, brief, listing
from stageguard_ros.core.events import Update
from stageguard_ros.core.limits import MAX_TEXT_CHARACTERS
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.files.yaml_files import parse_task
from stageguard_ros.ros.guard import describe
from stageguard_ros.ros.monitor.checks import ANSWERS, why_unknown
from stageguard_ros.srv import ArmStage, CheckStage, SetPlan, StartEpisode

INACTIVE = "the monitor is inactive; activate it first"

_WARNINGS_CHARACTERS = 100_000


@dataclass(frozen=True)
class Served:
    """What requests and goals act on, while the node is active."""

    monitor: Monitor
    tasks: tuple[Task, ...]
    latest: Callable[[], Update | None]


Handler = Callable[[Served, Any, Any], None]


class Services:
    """Requests are handled off the executor, so that a slow one delays no frame or heartbeat."""

    def __init__(
        self, node: Node, served: Callable[[], Served | None], group: CallbackGroup
    ) -> None:
        self._node = node
        self._served = served
        self._worker = ThreadPoolExecutor(1, "requests")
        self._group = group
        self._serve(SetPlan, "~/set_plan", _set_plan)
        self._serve(ArmStage, "~/arm_stage", _arm_stage)
        self._serve(StartEpisode, "~/start_episode", _start_episode)
        self._serve(CheckStage, "~/check_stage", _check_stage)

    def _serve(self, kind: Any, name: str, handle: Handler) -> None:
        async def respond(request: Any, response: Any) -> Any:
            try:
                if not (served := self._served()):
                    response.inactive = True
                    raise StageGuardError(INACTIVE)
                await self._in_worker(handle, served, request, response)
                response.success = True
            except StageGuardError as error:
                response.message = describe(error)
            return response

        self._node.create_service(kind, name, respond, callback_group=self._group)

    async def _in_worker(self, handle: Handler, *arguments: Any) -> None:
        executor = self._node.executor
        work, ended = self._worker.submit(handle, *arguments), Future(executor=executor)
        work.add_done_callback(lambda _: ended.set_result(None))
        work.add_done_callback(lambda _: executor.wake())
        await ended
        work.result()


def _set_plan(served: Served, request: Any, response: Any) -> None:
    if bool(request.task_name) == bool(request.task_yaml):
        raise StageGuardError("give either task_name or task_yaml")
    known = {task.name: task for task in served.tasks}
    task = parse_task(request.task_yaml) if request.task_yaml else known.get(request.task_name)
    if task is None:
        raise StageGuardError(
            f"the bundle has no task '{request.task_name}'; it knows {listing(known)}"
        )
    response.episode_id = served.monitor.start_episode(task=task)
    response.message = brief("; ".join(served.monitor.warnings), _WARNINGS_CHARACTERS)


def _arm_stage(served: Served, request: Any, response: Any) -> None:
    status = served.monitor.arm(request.stage)
    response.episode_id, response.attempt = status.episode_id, status.attempt


def _start_episode(served: Served, request: Any, response: Any) -> None:
    if len(request.episode_id) > MAX_TEXT_CHARACTERS:
        raise StageGuardError(f"episode_id is over {MAX_TEXT_CHARACTERS} characters; shorten it")
    response.episode_id = served.monitor.start_episode(request.episode_id)


def _check_stage(served: Served, request: Any, response: Any) -> None:
    answer = served.monitor.check(request.stage)
    response.answer = ANSWERS[answer]
    if answer is None:
        response.reason = why_unknown(served.latest(), request.stage)

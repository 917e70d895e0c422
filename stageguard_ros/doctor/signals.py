"""Checks that a plan's conditions name what exists, and that each signal can be read."""

from collections.abc import Iterator

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.doctor.findings import Finding, Level


def check_conditions(task: Task, spec: InputSpec, robot: Robot) -> Iterator[Finding]:
    try:
        task.check_conditions(spec, robot)
    except StageGuardError as error:
        yield Finding("task", Level.FAIL, str(error))


def check_signals(observation: Observation, task: Task | None, robot: Robot) -> Iterator[Finding]:
    """One that the task does not use is a warning at most, since a later plan may."""
    used = task.signals(joints=()) if task else ()
    for name in dict.fromkeys([*robot.signals, *used]):
        if problem := Condition(name).unknown(observation.readings):
            yield Finding("signals", Level.FAIL if name in used else Level.WARN, problem)
        elif name in observation.signals:
            yield Finding("signals", Level.OK, f"{name} reads {observation.signals[name]:.4g}")

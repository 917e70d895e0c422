"""The signals that a task's conditions read, which a program passes to `step` itself."""

from dataclasses import replace
from difflib import get_close_matches

from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.signals import SignalSource
from stageguard_ros.runtime.bundle import Bundle

_MISSPELT = 0.85  # Of difflib's similarity.


def with_signals(own: Robot, task: Task, bundle: Bundle) -> Robot:
    """Declares them, except one that looks like a misspelt joint, which is then refused."""
    robot, joints = bundle.robot(own), bundle.manifest.inputs.joint_names
    known = [*joints, *robot.efforts(joints)]
    passed = {
        name: SignalSource()
        for name in task.signals(joints)
        if name in known or not get_close_matches(name, known, 1, _MISSPELT)
    }
    return replace(own, signals={**passed, **robot.signals})

"""How a bundle, a task and a robot become a monitor, for the node, the audit and the API."""

from pathlib import Path
from queue import SimpleQueue

from stageguard_ros.core.events import Update
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent


class MonitorFactory:
    """Loads the student once, for any number of monitors, of which one may run at a time.

    `robot` is the user's robot file, completed from the bundle's. `bundle_stamps` are those of
    the bundle's files before they were loaded.
    """

    def __init__(
        self, model: str | Path, task: str | Path | Task, robot: Robot, backend: BackendSettings
    ) -> None:
        self.bundle = bundle = Bundle.open(model)
        self.bundle_stamps = bundle.stamps()
        self.task = task if isinstance(task, Task) else bundle.task(task)
        self.robot = bundle.robot(robot)
        self.spec = bundle.manifest.inputs
        self.task.check_conditions(self.spec, self.robot)  # Before the slow part.
        self.student = BundleStudent(bundle, backend)

    def create(
        self,
        settings: MonitorSettings,
        outbox: SimpleQueue[Update | None] | None = None,
        checks: bool = False,
    ) -> Monitor:
        predictor = StudentPredictor(self.student)
        return Monitor(predictor, self.task, settings, self.robot, outbox, checks)

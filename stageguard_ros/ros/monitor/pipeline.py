"""All that the node holds while it is configured, wired together."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from urllib.parse import quote

from rclpy.node import Node

from stageguard_ros.core.events import Update
from stageguard_ros.core.live import LiveMonitor
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.files.journal import Journal, Recovery
from stageguard_ros.files.yaml_files import load_robot
from stageguard_ros.ros import parameters
from stageguard_ros.ros.guard import Guard
from stageguard_ros.ros.monitor.annotated import AnnotatedImage
from stageguard_ros.ros.monitor.diagnostics import Diagnostics
from stageguard_ros.ros.monitor.inputs import Inputs
from stageguard_ros.ros.monitor.outputs import Outputs
from stageguard_ros.ros.monitor.services import Served
from stageguard_ros.ros.settings import NodeSettings
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.background_explainer import BackgroundExplainer
from stageguard_ros.runtime.dispatcher import Dispatcher, Listener
from stageguard_ros.runtime.done_frames import read_done_frames
from stageguard_ros.runtime.monitor_factory import MonitorFactory

_HEARTBEAT_S = 0.4
_TICKS_PER_SURVEY = 5
_INACTIVE = "the monitor is inactive"
_BUNDLE_CHANGED = (
    "the bundle's files have changed, and the student in memory is still the old one; "
    "configure the node again to load them"
)


def _journal_path(node: Node, chosen: str) -> Path:
    if chosen:
        return Path(chosen).expanduser()
    home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
    name = quote(node.get_fully_qualified_name().lstrip("/"), safe="")
    return home / "stageguard" / f"{name}.domain{node.context.get_domain_id()}.json"


class Pipeline:
    """`served` is None while it is inactive."""

    def __init__(self, node: Node, guard: Guard, diagnostics: Diagnostics, hear: Listener) -> None:
        self.served: Served | None = None
        self._node = node
        self._guard = guard
        self._diagnostics = diagnostics
        self._hear = hear
        self._bundle_changed = False
        self._ticks = 0
        with ExitStack() as resources:  # Undoes a build that fails halfway.
            self._build(resources)
            self._resources = resources.pop_all()

    def _build(self, resources: ExitStack) -> None:
        node, log = self._node, self._node.get_logger()
        settings = parameters.read(node, NodeSettings)
        tracking = parameters.read(node, MonitorSettings)
        backend = parameters.read(node, BackendSettings)
        robot = load_robot(Path(settings.robot).expanduser() if settings.robot else None)
        factory = MonitorFactory(settings.model, settings.task, robot, backend)
        self._bundle = bundle = factory.bundle
        self._bundle_stamps = factory.bundle_stamps
        task, robot, spec = factory.task, factory.robot, factory.spec

        self._student = factory.student
        outbox = SimpleQueue[Update | None]()
        monitor = factory.create(tracking, outbox, settings.checks)
        self._live = LiveMonitor(monitor, settings.watchdog_s)
        resources.callback(self._close_student)
        self._inputs = Inputs(node, settings, spec, robot, self._live.add, self._diagnostics.note)

        journal = resources.enter_context(Journal(_journal_path(node, settings.journal), task))
        self._recovery: Recovery | None = journal.recover()
        self._outputs = Outputs(node)
        resources.callback(self._outputs.close)
        self._explainer = BackgroundExplainer(
            bundle, backend, settings.explain, self._outputs.publish_explanation
        )
        resources.callback(self._explainer.close)
        self._annotated = AnnotatedImage(node, read_done_frames(bundle))
        resources.callback(self._annotated.close)
        listeners = [self._publish_transitions, self._outputs.publish_progress, self._hear]
        listeners += [self._annotated.hear, self._explainer.submit, self._diagnostics.hear]
        listeners += [self._outputs.publish_checks]
        states = [self._outputs.publish_progress, self._outputs.publish_checks]
        self._dispatcher = Dispatcher(outbox, journal, listeners, newest_only=states)
        resources.callback(self._dispatcher.close)

        log.info(f"Back end: {self._student.backend.description}")
        log.info(f"Task '{task.name}' in {tracking.mode} mode, on {', '.join(self._inputs.counts)}")
        for warning in monitor.warnings:
            log.warning(warning)

    def activate(self) -> None:
        if recovery := self._recovery:
            self._recovery = None
            self._outputs.publish_transitions(recovery.undelivered)
            self._live.monitor.restore(recovery.checkpoint, recovery.id_token)
            if recovery.warning:
                self._node.get_logger().warning(recovery.warning)
        self._inputs.connect()
        self._live.start()
        tasks = self._bundle.manifest.tasks
        self.served = Served(self._live.monitor, tasks, lambda: self._outputs.latest)

    def deactivate(self) -> None:
        if self.served:
            self.served = None
            self._inputs.disconnect()
            self._live.stop(_INACTIVE)

    def close(self) -> None:
        with self._resources:
            self.deactivate()

    def _close_student(self) -> None:
        if not self._live.is_alive:  # Freeing GPU memory under a stuck inference would crash.
            self._student.close()

    def _publish_transitions(self, update: Update) -> None:
        self._outputs.publish_transitions(update.transitions)

    def tick(self, warnings: Sequence[str]) -> None:
        """Call this ten times a second."""
        if not self.served:
            self._diagnostics.report_idle(_INACTIVE, is_error=True)
            return
        self._live.watch(self._explain_silence)
        if self._outputs.quiet_s > _HEARTBEAT_S:
            self._live.monitor.heartbeat()
        with self._guard.catching("drawing ~/annotated"):
            self._annotated.publish()
        self._ticks += 1
        if self._ticks % _TICKS_PER_SURVEY == 0:
            self._bundle_changed = self._bundle.stamps() != self._bundle_stamps
            with self._guard.catching("subscribing"):
                self._inputs.connect()
        self._report(warnings)

    def _explain_silence(self) -> str:
        with self._guard.catching("looking for the cause of a silence"):
            return self._inputs.explain_silence()
        return "no data"

    def _report(self, node_warnings: Sequence[str]) -> None:
        live, outputs = self._live, self._outputs
        values = {
            "model": self._bundle.folder,
            "backend": self._student.backend.description,
            "decisions_per_s": f"{live.rate_hz:.1f}",
            "inference_ms": f"{1000 * live.latency_s:.0f}",
            **{f"messages on {topic}": n for topic, n in self._inputs.counts.items()},
        }
        troubles = [*self._dispatcher.troubles.copy().values()]
        troubles += [_BUNDLE_CHANGED] * self._bundle_changed + [*node_warnings]
        warnings = [*live.monitor.warnings, *self._inputs.warnings, *filter(None, troubles)]
        if outputs.latest:
            self._diagnostics.report(outputs.latest.status, values, warnings)

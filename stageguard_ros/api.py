"""StageGuard in a Python program, with neither ROS nor torch. See docs/python.md."""

from __future__ import annotations

import atexit
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import State, Status
from stageguard_ros.core.live import LiveMonitor
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Sample
from stageguard_ros.core.settings import RECORDED, MonitorSettings
from stageguard_ros.embedding import samples
from stageguard_ros.embedding.arguments import Location, location, robot_from, settings_from
from stageguard_ros.embedding.clock import StepClock
from stageguard_ros.embedding.mailbox import Mailbox
from stageguard_ros.embedding.results import Audit, Run, Step, Transition, Update
from stageguard_ros.embedding.signals import with_signals
from stageguard_ros.files.folders import shipped
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.monitor_factory import MonitorFactory

__all__ = [
    "Audit",
    "Run",
    "StageGuardError",
    "StageMonitor",
    "Step",
    "Transition",
    "Update",
    "audit",
    "example_recording",
]

_log = logging.getLogger(__name__)


class StageMonitor:
    """Follows a task's plan in a robot's cameras and joints. Make one with `load`.

    Call it from one thread at a time.
    """

    def __init__(
        self,
        factory: MonitorFactory,
        robot: Robot,
        settings: MonitorSettings,
        background: bool,
        checks: bool,
    ) -> None:
        self._factory, self._own_robot, self._task = factory, robot, factory.task
        self._joints = tuple(map(factory.robot.source_of, factory.spec.joint_names))
        self._mailbox, self._clock = Mailbox(), StepClock(background)
        self._monitor = factory.create(settings, self._mailbox.outbox, checks)
        self._monitor.heartbeat()
        self._live = LiveMonitor(self._monitor, settings.stale_s) if background else None
        self._closed = False
        self._warn()
        if self._live:
            self._live.start()
            self._live.give_way()
            atexit.register(self.close)  # Exiting in mid-inference can abort the process.

    @classmethod
    def load(
        cls,
        model: Location | None = None,
        task: Location | None = None,
        robot: Location | None = None,
        *,
        background: bool = False,
        checks: bool = True,
        **settings: Any,
    ) -> StageMonitor:
        """Load a student, and begin an episode.

        Args:
            model: A bundle's folder. The default is the shipped student.
            task: A task file, or the name of a task in the bundle. The default is the bundle's.
            robot: A robot file, where joints differ from the bundle's in name or unit.
            background: Run inference on a thread, so that `step` never waits for it.
            checks: Judge every stage in each decision, which `check` needs.
            settings: The monitor's and the back end's, such as `mode`, `rate_hz` or `backend`.
        """
        tracking, backend = settings_from(settings, MonitorSettings())
        bundle = Bundle.find(location(model, "model"))
        plan, own = bundle.task(location(task, "task")), robot_from(robot)
        factory = MonitorFactory(bundle.folder, plan, with_signals(own, plan, bundle), backend)
        return cls(factory, own, tracking, background, checks)

    @property
    def cameras(self) -> tuple[str, ...]:
        """The keys that `step` needs in `images`."""
        return self._factory.spec.cameras

    @property
    def joints(self) -> tuple[str, ...]:
        """The keys that `step` needs in `joints`: the robot's own names, given a robot file."""
        return self._joints

    @property
    def signals(self) -> tuple[str, ...]:
        """The keys that `step` reads in `signals`: what conditions name besides joint positions."""
        return self._task.signals(self._factory.spec.joint_names)

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of the plan's stages, as written, for `check` and `arm`."""
        return tuple(dict.fromkeys(stage.written_name for stage in self._task.leaves))

    @property
    def instruction(self) -> str:
        """The whole task's instruction. An update has the active stage's."""
        return self._task.instruction

    def step(
        self,
        images: Mapping[str, Any],
        joints: Mapping[str, Any] | None = None,
        time_s: SupportsFloat | None = None,
        signals: Mapping[str, Any] | None = None,
    ) -> Update:
        """Show the monitor one moment. Call it at any rate; it decides at its own `rate_hz`.

        Keys that it does not need are ignored. A call that is refused has changed nothing.

        Args:
            images: RGB uint8 of shape (height, width, 3), or PIL images, for each of `cameras`.
            joints: A position for each of `joints`.
            time_s: When this was sensed, on any one clock. The default is now.
            signals: Numbers or Booleans, for any of `signals` that has a reading.
        """
        self._require_open()
        stamp_ns = self._clock.stamp(time_s)
        batch: list[Sample] = [
            samples.joints_of(joints, self._joints, stamp_ns),
            # After the joints, for its efforts to count.
            samples.signals_of(signals, self.signals, stamp_ns),
            *samples.frames_of(images, self._factory.spec, stamp_ns),
        ]
        self._clock.advance(stamp_ns, is_given=time_s is not None)
        if self._live:
            self._live.watch_inference()
            self._live.add(batch)
        else:
            for sample in batch:
                self._monitor.add(sample)
            self._monitor.step()
        return self._update()

    def check(self, stage: str) -> bool | None:
        """Whether the end state of `stage` is true now, or None if the monitor cannot tell.

        It answers from the latest decision, wherever the plan stands, and changes nothing.
        """
        self._require_open()
        # In this order, a decision that lands in between can only be fresher.
        is_stale = self._staleness(self._mailbox.latest().status)
        answer = self._monitor.check(stage)
        return None if is_stale else answer

    def arm(self, stage: str) -> tuple[Transition, ...]:
        """Watch `stage` from now on. With `mode="commanded"`, no stage is watched otherwise.

        Returns the earlier transitions that no `step` has returned, and that none will.
        Only background mode can have any.
        """
        self._require_open()
        armed = self._monitor.arm(stage)
        return self._mailbox.take_before(lambda status: status is armed)

    def reset(self, task: Location | None = None) -> tuple[Transition, ...]:
        """Begin a new episode, with another task if one is given. Returns what `arm` does."""
        self._require_open()
        choice = location(task, "task")
        plan = self._factory.bundle.task(choice) if choice else self._task
        episode_id = self._monitor.start_episode(task=plan)
        self._task, self._clock = plan, StepClock(self._live is not None)
        if choice:
            self._warn()
        return self._mailbox.take_before(lambda status: status.episode_id == episode_id)

    def read(self, recording: Location, episode: int | str = "") -> Iterator[Step]:
        """A bag, a video or one `episode` of a data set, as steps at the monitor's rate."""
        from stageguard_ros.audit.compatibility import rig_for  # The readers are an extra.
        from stageguard_ros.embedding.recorded import read_steps

        rig = rig_for(self._factory.bundle, self._own_robot)
        path = location(recording, "recording")
        return read_steps(path, str(episode), rig, self._monitor)

    def close(self) -> None:
        """Stop the background thread, and free the student. Closing twice does no harm."""
        if self._closed:
            return
        self._closed = True
        if self._live:
            atexit.unregister(self.close)
            self._live.stop("the monitor is closed")
        if not (self._live and self._live.is_alive):  # It may be stuck in the student's memory.
            self._factory.student.close()

    def __enter__(self) -> StageMonitor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _update(self) -> Update:
        latest, leaves = self._mailbox.latest(), self._task.leaves
        status = latest.status
        staleness = "" if status.state is State.UNKNOWN else self._staleness(status)
        return Update(
            transitions=self._mailbox.take(),
            state=(State.UNKNOWN if staleness else status.state).value,
            stage=status.stage,
            instruction=leaves[status.stage_index].instruction if status.stage else "",
            stage_progress=status.stage_progress,
            task_progress=status.task_progress,
            reason=staleness or status.reason,
            needs_skill=latest.needs_skill and not staleness,
        )

    def _staleness(self, status: Status) -> str:
        """The monitor itself notices a gap only at its next decision, and not once finished."""
        settings, age_s = self._monitor.settings, self._clock.age_s(status.stamp_ns)
        is_fresh = age_s <= settings.stale_s + 1 / settings.rate_hz
        return "" if is_fresh else f"the latest decision is {age_s:.1f} s from now"

    def _require_open(self) -> None:
        if self._closed:
            raise StageGuardError("the monitor is closed; load another")

    def _warn(self) -> None:
        for warning in self._monitor.warnings:
            _log.warning(warning)


def audit(
    recording: Location,
    model: Location | None = None,
    task: Location | None = None,
    robot: Location | None = None,
    *,
    episodes: int | str = "",
    **settings: Any,
) -> Audit:
    """Judge a bag, a video, a data set or a folder of them, as `stageguard audit` does.

    It writes no files. `episodes` chooses some, as in "0-9,12", and the other arguments are
    those of `StageMonitor.load`. Raises `StageGuardError` if no episode could be judged.
    """
    from stageguard_ros.audit.auditor import Job  # The readers are an extra.
    from stageguard_ros.embedding.recorded import audit_episodes

    tracking, backend = settings_from(settings, RECORDED)
    if tracking.mode != RECORDED.mode:
        raise StageGuardError("nothing arms a stage in an audit; leave out mode")
    bundle = Bundle.find(location(model, "model"))
    plan, own = bundle.task(location(task, "task")), robot_from(robot)
    job = Job(bundle.folder, plan, own, tracking, backend, keep_stills=False, explain=False)
    return audit_episodes(location(recording, "recording"), str(episodes), job)


def example_recording() -> Path:
    """A bag of the shipped student's default task, in which a simulated arm drops a pot."""
    return shipped("examples/stove_drop")

"""The monitor that the node, the audit and the benchmarks share."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Status, Update, Verdict
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.predictor import Perception
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Floats, Frame, Observation, Sample
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.tracking.tracker import Checkpoint, Tracker

Listener = Callable[[Update, Checkpoint], None]


class Monitor:
    """Aligns samples, asks the student and tracks the plan, by the time on the data alone.

    One thread calls `step`. Any thread may call the rest, and none of them waits for inference.
    `listener` hears every update in order, under the monitor's lock.
    """

    def __init__(
        self,
        student: Student,
        task: Task,
        settings: MonitorSettings | None = None,
        robot: Robot | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.settings = settings = (settings or MonitorSettings()).completed(student.thresholds)
        task.check_conditions(student.spec)
        self.warnings = student.check(task)
        spec = student.spec
        self._student = student
        self._listener = listener
        self._aligner = Aligner(
            spec.cameras, spec.joint_names, robot or Robot(), settings.rate_hz, settings.stale_s
        )
        self._tracker = Tracker(task, settings)
        self._perception = Perception(student)
        self._last_ns: int | None = None
        self._generation = 0  # Raised by whatever makes an inference in flight out of date.
        self._lock = threading.RLock()
        self._aligner_lock = threading.Lock()

    def run(self, samples: Iterable[Sample]) -> Iterator[Update]:
        """Judge a recorded stream, making every decision that falls due."""
        for sample in samples:
            self.add(sample)
            if update := self.step():
                yield update

    def add(self, sample: Sample) -> None:
        with self._aligner_lock:
            self._aligner.add(sample)

    def step(self) -> Update | None:
        """Decide on the newest data. None if nothing is due, or a command overtook the decision."""
        with self._lock:
            with self._aligner_lock:
                observation = self._aligner.poll()
            if observation is None:
                return None
            last_ns, self._last_ns = self._last_ns, observation.stamp_ns
            gap_s = 0.0 if last_ns is None else (observation.stamp_ns - last_ns) / NS_PER_S
            if self._starts_run(gap_s):
                self._tracker.next_run()
                self._perception, last_ns = Perception(self._student), None
            elif gap_s < 0:
                self._perception = Perception(self._student)
            generation, perception = self._generation, self._perception
            leaves = self._tracker.task.leaves
            questions = {index: leaves[index].instruction for index in self._tracker.questions()}

        view, verdicts, traits, problem = None, {}, {}, ""
        try:
            view = perception.look(observation)
            verdicts = self._ask(view, questions) if view and questions else {}
            traits = perception.narrate(observation, view) if view else {}
        except StageGuardError as error:
            problem = str(error)

        with self._lock:
            if generation != self._generation:
                return None
            if last_ns is not None:
                self._check_continuity(last_ns, observation)
            episode_id = self._tracker.episode_id
            if problem:
                self._tracker.lose_sight(problem, observation.stamp_ns)
            elif view:
                self._tracker.observe(
                    observation.stamp_ns, verdicts, view.moving, observation.joints
                )
            if self._tracker.episode_id != episode_id:
                self._perception = Perception(self._student)
            return self._announce(None if problem else view, observation.frames, traits)

    def start_episode(
        self, episode_id: str = "", task: Task | None = None, origin_ns: int | None = None
    ) -> str:
        """Begin again at the first stage, with another plan if one is given. Returns the id."""
        if task:
            task.check_conditions(self._student.spec)
        warnings = self._student.check(task) if task else self.warnings
        with self._lock:
            self._tracker.start_episode(task or self._tracker.task, episode_id, origin_ns)
            with self._aligner_lock:
                self._aligner.clear()
            self._perception, self._last_ns = Perception(self._student), None
            self.warnings = warnings
            self._generation += 1
            return self._announce().status.episode_id

    def arm(self, stage: str) -> Status:
        """Watch `stage` from now on. The status holds the attempt id that its events will carry."""
        with self._lock:
            self._tracker.arm(stage)
            self._generation += 1
            return self._announce().status

    def disarm(self, attempt: int) -> None:
        with self._lock:
            self._tracker.disarm(attempt)

    def restore(self, checkpoint: Checkpoint) -> None:
        with self._lock:
            self._tracker.restore(checkpoint)
            self._announce()

    def lose_sight(self, reason: str, abandon_inference: bool = False) -> Update:
        """For a watchdog: data time stops when the data does, so silence is noticed outside."""
        with self._lock:
            self._generation += abandon_inference
            self._tracker.lose_sight(reason)
            return self._announce()

    def heartbeat(self) -> Update:
        with self._lock:
            return self._announce()

    def _ask(self, view: WindowView[Floats], questions: dict[int, str]) -> dict[int, Verdict]:
        verdicts = self._student.judge(view, list(questions.values()))
        if not all(math.isfinite(verdict.done + verdict.progress) for verdict in verdicts):
            raise StageGuardError("the decision graph returned NaN; try precision fp32")
        return dict(zip(questions, verdicts, strict=True))

    def _starts_run(self, gap_s: float) -> bool:
        if self._tracker.repeats:
            return gap_s < 0 or gap_s >= self.settings.run_gap_s
        # A looping bag.
        return gap_s < 0 and self._tracker.finished and self.settings.mode == "follow"

    def _check_continuity(self, last_ns: int, observation: Observation) -> None:
        gap_s = (observation.stamp_ns - last_ns) / NS_PER_S
        if gap_s < 0:
            self._tracker.lose_sight(f"time jumped back by {-gap_s:.1f} s", observation.stamp_ns)
        elif gap_s > self.settings.stale_s + 1 / self.settings.rate_hz:
            self._tracker.lose_sight(
                observation.problem or f"no data for {gap_s:.1f} s",
                last_ns + round(self.settings.stale_s * NS_PER_S),
            )

    def _announce(
        self,
        view: WindowView[Floats] | None = None,
        frames: tuple[Frame, ...] = (),
        traits: Mapping[str, str] | None = None,
    ) -> Update:
        tracker = self._tracker
        update = Update(
            tracker.status(), tracker.take_transitions(), bool(view), frames, view, traits or {}
        )
        if self._listener:
            self._listener(update, self._tracker.checkpoint())
        return update

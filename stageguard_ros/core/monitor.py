"""The one decision loop. The node, the audit, `eval`, calibration and the benchmarks all run it."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from queue import SimpleQueue

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Checkpoint, Prediction, Status, Update
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.predictor import Predictor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Frame, Observation, Sample
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.tracking.end_states import EndStates
from stageguard_ros.core.tracking.tracker import Tracker


class Monitor:
    """Aligns samples, asks the predictor and tracks the plan, by the time on the data alone.

    One thread calls `step`. Any thread may call the rest, and none of them waits for inference.
    Every update also goes into `outbox`, in order, so no consumer's code runs under the lock.
    With `checks`, each decision judges every stage, so that `check` can answer at once.
    """

    def __init__(
        self,
        predictor: Predictor,
        task: Task,
        settings: MonitorSettings | None = None,
        robot: Robot | None = None,
        outbox: SimpleQueue[Update | None] | None = None,
        checks: bool = False,
    ) -> None:
        self.settings = settings = settings or MonitorSettings()
        self._predictor, self._robot = predictor, robot or Robot()
        self._outbox, self._checks = outbox, checks
        task, spec = self._accept(task), predictor.spec
        self._aligner = Aligner(
            spec.cameras,
            spec.joint_names,
            self._robot,
            settings.rate_hz,
            settings.stale_s,
            spec.joints,
        )
        self._tracker = Tracker(task, settings, predictor.thresholds)
        self._forget_end_states()
        self._last_ns: int | None = None
        self._taken_up_s = -math.inf
        self._generation = 0  # Raised by whatever makes an inference in flight out of date.
        self._lock = threading.Lock()

    def run(self, stream: Iterable[Sample | Observation]) -> Iterator[Update]:
        """Judge a recorded stream of samples, or of observations that are aligned already."""
        for each in stream:
            if not isinstance(each, Observation):
                self.add(each)
            if update := self.step(each if isinstance(each, Observation) else None):
                yield update

    def wants_second_look(self) -> bool:
        with self._lock:
            return self._tracker.wants_second_look()

    def add(self, sample: Sample) -> None:
        with self._lock:
            self._aligner.add(sample)

    def step(self, aligned: Observation | None = None, now_s: float = -math.inf) -> Update | None:
        """Decide on the newest data. None if nothing is due, or a command overtook the decision."""
        with self._lock:
            observation = aligned or self._aligner.poll(self._tracker.wants_second_look())
            if not observation:
                return None
            last_ns = self._last_ns
            gap_s = 0.0 if last_ns is None else (observation.stamp_ns - last_ns) / NS_PER_S
            if observation.is_second_look and not self._tracker.wants_second_look(gap_s):
                return None
            self._last_ns = observation.stamp_ns
            if self._starts_run(gap_s):
                self._tracker.next_run()
                last_ns = None
            generation = self._generation
            task = self._tracker.task
            stages = range(len(task.leaves)) if self._checks else self._tracker.questions()

        # No verdict resets the predictor, so its predictions can be replayed under any thresholds.
        if last_ns is None or gap_s < 0:
            self._predictor.reset()
        prediction = self._predictor.predict(observation, task, stages)

        with self._lock:
            if generation != self._generation:
                return None
            if last_ns is not None:
                self._check_continuity(last_ns, observation)
            if not self._tracker.observe(observation.stamp_ns, prediction, observation.readings):
                self._end_states.lose_sight()
                return self._announce(None, observation.frames)
            if self._checks:
                self._end_states.observe(prediction, observation.readings, self._tracker.advanced())
            self._taken_up_s = now_s
            return self._announce(prediction, observation.frames)

    def start_episode(
        self, episode_id: str = "", task: Task | None = None, origin_ns: int | None = None
    ) -> str:
        """Begin again at the first stage, with another plan if one is given. Returns the id."""
        task = task and self._accept(task)
        with self._lock:
            self._tracker.start_episode(task or self._tracker.task, episode_id, origin_ns)
            self._aligner.clear()
            self._forget_end_states()
            self._last_ns = None
            self._generation += 1
            return self._announce().status.episode_id

    def arm(self, stage: str) -> Status:
        """Watch `stage` from now on. The status holds the attempt id that its events will carry."""
        with self._lock:
            self._tracker.arm(stage)
            self._generation += 1
            return self._announce().status

    def check(self, stage: str) -> bool | None:
        """Whether the end state of `stage` is true now, or None if it cannot tell."""
        if not self._checks:
            raise StageGuardError("this monitor judges only the stages it watches; turn checks on")
        with self._lock:
            task = self._tracker.task
            return self._end_states.answers[task.leaves[task.index(stage)].written_name]

    def disarm(self, attempt: int) -> None:
        with self._lock:
            self._tracker.disarm(attempt)

    def restore(self, checkpoint: Checkpoint, id_token: str = "") -> None:
        checkpoint = replace(checkpoint, task=self._predictor.read(checkpoint.task))
        with self._lock:
            self._tracker.id_token = id_token
            self._tracker.restore(checkpoint)
            self._forget_end_states()
            self._announce()

    def lose_sight(self, reason: str, abandon_inference: bool = False) -> Update:
        """For a watchdog: data time stops when the data does, so silence is noticed outside."""
        with self._lock:
            self._generation += abandon_inference
            self._tracker.lose_sight(reason)
            self._end_states.lose_sight()
            return self._announce()

    def heartbeat(self) -> Update:
        with self._lock:
            return self._announce()

    def _accept(self, task: Task) -> Task:
        """The plan as the predictor reads it. Raises if it cannot be watched."""
        task.check_conditions(self._predictor.spec, self._robot)
        task = self._predictor.read(task)
        self.warnings = self._predictor.check(task, self.settings.rate_hz)
        return task

    def _forget_end_states(self) -> None:
        thresholds = self.settings.thresholds(self._predictor.thresholds)
        self._end_states = EndStates(self._tracker.task, thresholds)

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
        self, prediction: Prediction | None = None, frames: tuple[Frame, ...] = ()
    ) -> Update:
        tracker = self._tracker
        state = tracker.status(), tracker.take_transitions(), tracker.checkpoint()
        seen = prediction, frames, self._taken_up_s
        checks = self._end_states.answers if self._checks else {}
        update = Update(*state, *seen, tracker.diagnosis(), checks, tracker.needs_skill)
        if self._outbox is not None:
            self._outbox.put(update)
        return update

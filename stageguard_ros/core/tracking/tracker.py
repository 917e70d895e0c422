"""Walks a plan on a student's verdicts, and decides which transitions happen."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from stageguard_ros.core.events import Kind, State, Status, Transition, Verdict
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.attempt import Attempt

RESTARTED = "the monitor restarted in mid-task; arm a stage or start an episode"
_WAITING = "waiting for data"
_RESET_S = 1.0
_SCENE = -1  # Stands for the whole plan in the evidence of a reset.


def new_episode_id() -> str:
    return uuid.uuid4().hex[:12]


@dataclass(frozen=True)
class Checkpoint:
    """What must outlive the process for ids to stay unique and a restart to be noticed."""

    task: Task
    episode_id: str
    sequence: int
    attempt: int
    position: int
    mid_task: bool


class Tracker:
    """Pure state: the same calls always give the same transitions. Not thread-safe."""

    def __init__(self, task: Task, settings: MonitorSettings) -> None:
        self._settings = settings.completed(Thresholds())
        self._sequence = 0
        self._attempt_id = 0
        self._held = False
        self._outbox: list[Transition] = []
        self.start_episode(task)

    def start_episode(self, task: Task, episode_id: str = "", origin_ns: int | None = None) -> None:
        """Go back to the first stage. Times count from `origin_ns`, or from the first data."""
        self.task = task
        self._first_id, self._runs = episode_id or new_episode_id(), 1
        self._origin_ns, self._keep_origin = origin_ns, origin_ns is not None
        self._stamp_ns: int | None = None
        self._frame_ns = 0
        self._begin(self._first_id)

    def next_run(self) -> None:
        """Start another episode in the same stream. A given origin of time stays."""
        self._runs += 1
        if not self._keep_origin:
            self._origin_ns = self._stamp_ns = None
        self._begin(f"{self._first_id}+{self._runs}")

    def arm(self, stage: str) -> int:
        self._enter(self.task.index(stage), by_command=True)
        if self._held:
            self._held, self._unknown = False, _WAITING
        return self._attempt_id

    def disarm(self, attempt: int) -> None:
        """In commanded mode, go idle, unless another attempt has begun since."""
        if self._settings.mode == "commanded" and self._armed and attempt == self._attempt_id:
            self._enter(self._position)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Carry on after a restart. The robot may have moved meanwhile, so mid-task, hold."""
        self._sequence = checkpoint.sequence
        self._attempt_id += checkpoint.attempt
        if checkpoint.mid_task:
            self.task, self.episode_id = checkpoint.task, checkpoint.episode_id
            self._position, self._attempt_id = checkpoint.position, checkpoint.attempt
            self._held = self._begun = self._blind = True
            self._unknown = RESTARTED
            self._emit(Kind.BLIND, reason=RESTARTED)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self.task,
            self.episode_id,
            self._sequence,
            self._attempt_id,
            self._position,
            mid_task=self._begun and not self.finished,
        )

    @property
    def finished(self) -> bool:
        return self._position == len(self.task.leaves)

    @property
    def repeats(self) -> bool:
        return self._settings.repeat and self._settings.mode == "follow" and not self._held

    def questions(self) -> tuple[int, ...]:
        """The stages that need a verdict."""
        return tuple(dict.fromkeys(self._watched() + self._reset_signs()))

    def observe(
        self,
        stamp_ns: int,
        verdicts: Mapping[int, Verdict],
        moving: bool,
        joints: Mapping[str, float] | None = None,
    ) -> None:
        """`joints` is needed where the plan has conditions."""
        step_s = self._tick(stamp_ns)
        self._frame_ns = stamp_ns
        if self._held:
            return
        self._unknown = ""
        if self._blind:
            self._blind, step_s = False, 0.0
            self._emit(Kind.SIGHTED)
        if self._armed:
            self._attempt.verdict = verdicts[self._position]
            conditions = self.task.leaves[self._position].conditions
            unmet = [each.describe() for each in conditions if not each.holds(joints or {})]
            looks_done = self._attempt.verdict.done >= self._settings.done_threshold
            self._attempt.awaited = " and ".join(unmet) if looks_done else ""
        signs = [verdicts[stage].done for stage in self._reset_signs()]
        looks_reset = bool(signs) and max(signs) <= self._settings.undone_threshold
        if self._attempt.confirms(_SCENE, looks_reset, _RESET_S):
            self.next_run()
            self._tick(stamp_ns)
            self._unknown = ""
        elif not looks_reset and not self._change_stage(verdicts) and self._armed:
            self._check_stall(step_s, moving)
            self._check_timeout()

    def lose_sight(self, reason: str, stamp_ns: int | None = None) -> None:
        """Hold in the unknown state. Evidence from before the loss confirms nothing after it."""
        if stamp_ns is not None:
            self._tick(stamp_ns)
        if self._held:
            return
        self._unknown = reason
        self._attempt.forget_evidence()
        # Before any data or command nobody is relying on the monitor, so there is no event.
        if not self._blind and self._watched() and (self._stamp_ns is not None or self._begun):
            self._blind = True
            self._emit(Kind.BLIND, reason=reason)
        if self._armed:
            self._check_timeout()

    def take_transitions(self) -> tuple[Transition, ...]:
        transitions, self._outbox = tuple(self._outbox), []
        return transitions

    def status(self) -> Status:
        count = len(self.task.leaves)
        verdict = Verdict(1.0, 1.0) if self.finished else self._attempt.verdict
        state = self._state()
        return Status(
            episode_id=self.episode_id,
            attempt=self._attempt_id,
            state=state,
            reason=self._unknown if state is State.UNKNOWN else self._attempt.objection,
            task=self.task.name,
            stage=self._name(self._position),
            stage_index=self._position,
            stage_count=count,
            stage_progress=verdict.progress,
            task_progress=min(1.0, (self._position + verdict.progress) / count),
            probability=0.0 if state is State.UNKNOWN else verdict.done,
            time_s=self._time_s(),
            stamp_ns=self._frame_ns,
        )

    def _begin(self, episode_id: str) -> None:
        self.episode_id = episode_id
        self._unknown = _WAITING
        self._blind = self._held = self._begun = False
        self._enter(0)
        self._skip_step = True

    def _watched(self) -> tuple[int, ...]:
        """The stages that must still hold, then the armed one."""
        if self._held:
            return ()
        return self.task.holding(self._position) + ((self._position,) if self._armed else ())

    def _reset_signs(self) -> tuple[int, ...]:
        """A finished scene has been reset when its first and last stages both look undone."""
        return (0, self._position - 1) if self.finished and self.repeats else ()

    def _state(self) -> State:
        if self._unknown and (self._watched() or not self.finished):
            return State.UNKNOWN
        if self.finished:
            return State.FINISHED
        if not self._armed:
            return State.IDLE
        return State.STALLED if self._attempt.stalled else State.TRACKING

    def _enter(self, position: int, by_command: bool = False) -> None:
        self._position = position
        self._attempt = Attempt()
        self._begun |= by_command or position > 0
        self._armed = not self.finished and (by_command or self._settings.mode == "follow")
        self._attempt_id += self._armed
        # The time until the next data belongs to a commanded attempt only in part.
        self._skip_step = by_command

    def _change_stage(self, verdicts: Mapping[int, Verdict]) -> bool:
        settings, attempt, position = self._settings, self._attempt, self._position
        looks_done = self._armed and attempt.verdict.done >= settings.done_threshold
        # A stage that this one's completion releases is excused: letting go at the goal is no drop.
        binding = self.task.holding(position + 1 if looks_done else position)
        doubted = False
        for stage in self.task.holding(position):
            undone = stage in binding and verdicts[stage].done <= settings.undone_threshold
            doubted |= undone
            if attempt.confirms(stage, undone, settings.regress_s):
                self._emit(Kind.REGRESS, stage, stage, verdicts[stage].done)
                self._enter(stage)
                return True
        is_done = looks_done and not attempt.awaited
        if attempt.confirms(position, is_done, settings.confirm_s) and not doubted:
            self._emit(Kind.ADVANCE, position, position + 1, attempt.verdict.done)
            self._enter(position + 1)
            return True
        return False

    def _check_stall(self, step_s: float, moving: bool) -> None:
        stall_s = self.task.leaves[self._position].stall_s or self._settings.stall_s
        reason = self._attempt.stall_reason(step_s, moving, stall_s)
        if bool(reason) != self._attempt.stalled:
            self._attempt.stalled = bool(reason)
            self._emit(Kind.STALL if reason else Kind.RESUME, reason=reason)

    def _check_timeout(self) -> None:
        timeout_s = self.task.leaves[self._position].timeout_s
        if timeout_s and self._attempt.elapsed_s >= timeout_s and not self._attempt.timed_out:
            self._attempt.timed_out = True
            self._emit(Kind.TIMEOUT, reason=f"not done after {timeout_s:g} s")

    def _tick(self, stamp_ns: int) -> float:
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        step_ns = 0 if self._stamp_ns is None else stamp_ns - self._stamp_ns
        if step_ns < 0:
            self._origin_ns += step_ns  # Episode time never runs backwards.
        step_s = 0.0 if self._skip_step else max(0, step_ns) / NS_PER_S
        self._stamp_ns, self._skip_step = stamp_ns, False
        self._attempt.elapsed_s += step_s
        return step_s

    def _time_s(self) -> float:
        if self._stamp_ns is None or self._origin_ns is None:
            return 0.0
        return (self._stamp_ns - self._origin_ns) / NS_PER_S

    def _name(self, position: int) -> str:
        return self.task.leaves[position].name if position < len(self.task.leaves) else ""

    def _emit(
        self,
        kind: Kind,
        stage: int | None = None,
        active: int | None = None,
        probability: float = 0.0,
        reason: str = "",
    ) -> None:
        self._sequence += 1
        self._outbox.append(
            Transition(
                episode_id=self.episode_id,
                sequence=self._sequence,
                attempt=self._attempt_id,
                kind=kind,
                stage=self._name(self._position if stage is None else stage),
                active_stage=self._name(self._position if active is None else active),
                time_s=self._time_s(),
                stamp_ns=self._stamp_ns or 0,
                probability=probability,
                reason=reason,
            )
        )

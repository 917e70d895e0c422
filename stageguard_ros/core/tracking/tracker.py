"""Walks a plan on predictions, and decides which transitions happen."""

import uuid
from collections.abc import Mapping

from stageguard_ros.core.causes import Diagnosis
from stageguard_ros.core.events import (
    NEVER_SEEN_DONE,
    Checkpoint,
    Kind,
    Prediction,
    State,
    Status,
    Transition,
    Verdict,
)
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.abstention import AbstentionWindow
from stageguard_ros.core.tracking.attempt import Attempt
from stageguard_ros.core.tracking.checkers import Evidence, new_checkers
from stageguard_ros.core.tracking.diagnoser import Diagnoser

RESTARTED = "the monitor restarted in mid-task; arm a stage or start an episode"
_WAITING = "waiting for data"
_RESET_S = 1.0
_SCENE = -1  # Stands for the whole plan in the evidence of a reset.


def unique_id() -> str:
    return uuid.uuid4().hex[:12]


class Tracker:
    """Pure state: the same calls always give the same transitions. Not thread-safe.

    `id_token` goes into the ids of an episode whose own id an earlier process may have used.
    """

    def __init__(self, task: Task, settings: MonitorSettings, thresholds: Thresholds) -> None:
        self.id_token = ""
        self._settings = settings
        self._thresholds = settings.thresholds(thresholds)
        self._sequence = self._attempt_id = 0
        self._held = self._armed = False
        self._attempt = Attempt()
        self._paused: Attempt | None = None  # An interrupted attempt, while the monitor is idle.
        self._seen_done: set[int] = set()
        self._outbox: list[Transition] = []
        self.start_episode(task)

    def start_episode(self, task: Task, episode_id: str = "", origin_ns: int | None = None) -> None:
        """Go back to the first stage. Times count from `origin_ns`, or from the first data."""
        self.task = task
        self._first_id, self._runs = episode_id or unique_id(), 1
        self._id_is_new = not episode_id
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
        """An attempt that `blind` cut short keeps its timers, so that a stuck robot stalls."""
        cursor = self._cursor.at(self.task.index(stage))
        interrupted = self._interrupted() if cursor == self._cursor else None
        self._enter(cursor, by_command=True)
        self._attempt = interrupted or self._attempt
        if not interrupted:
            self._diagnoser.begin(cursor.index)
        if self._held:
            self._held, self._unknown = False, _WAITING
        return self._attempt_id

    def disarm(self, attempt: int) -> None:
        """In commanded mode, go idle, unless another attempt has begun since."""
        if self._settings.mode == "commanded" and self._armed and attempt == self._attempt_id:
            interrupted = self._interrupted()
            self._enter(self._cursor)
            self._paused = interrupted

    def restore(self, checkpoint: Checkpoint) -> None:
        """Carry on after a restart. The robot may have moved meanwhile, so mid-task, hold."""
        self._sequence = checkpoint.sequence
        self._attempt_id += checkpoint.attempt
        if not checkpoint.mid_task:
            return
        self.task, self.episode_id, self._id_is_new = checkpoint.task, checkpoint.episode_id, False
        self._cursor, self._attempt_id = Cursor(self.task, checkpoint.position), checkpoint.attempt
        self._seen_done = set(range(checkpoint.position))
        self._diagnoser = Diagnoser(self.task, checkpoint.position)
        if checkpoint.origin_ns is not None:
            self._origin_ns = checkpoint.origin_ns
            self._stamp_ns = self._origin_ns + round(checkpoint.time_s * NS_PER_S)
        self._held = self._begun = self._blind = True
        self._unknown = RESTARTED
        self._emit(Kind.BLIND, reason=RESTARTED)

    def checkpoint(self) -> Checkpoint:
        counts = self._sequence, self._attempt_id, self._cursor.index
        mid_task = self._begun and not self.finished
        return Checkpoint(
            self.task, self.episode_id, *counts, mid_task, self._origin_ns, self._time_s()
        )

    @property
    def finished(self) -> bool:
        return self._cursor.stage is None

    @property
    def repeats(self) -> bool:
        return self._settings.repeat and self._settings.mode == "follow" and not self._held

    def questions(self) -> tuple[int, ...]:
        """The stages that need a verdict."""
        return tuple(dict.fromkeys(self._watched() + self._reset_signs()))

    def observe(self, stamp_ns: int, prediction: Prediction, joints: Mapping[str, float]) -> bool:
        """Returns whether the prediction counts as a decision."""
        self._tick(stamp_ns)
        lasting = self._abstentions.push(self._time_s(), prediction.problem)
        if lasting or (prediction.problem and not prediction.transient):
            self.lose_sight(lasting or prediction.problem)
        if lasting or prediction.problem:
            self._attempt.forget_evidence()
            return False
        self._frame_ns = stamp_ns
        if self._held:
            return True
        self._unknown = ""
        self._report_sight()
        self._diagnoser.observe(self._time_s(), prediction)
        judging = self._armed and not self._unreadable
        evidence = Evidence(
            self._cursor,
            prediction.verdicts,
            joints,
            self._thresholds,
            judging,
            self._holding(),
            prediction.seen,
            prediction.empty_handed,
        )
        signs = self._reset_signs()
        looks_reset = bool(signs) and all(map(evidence.looks_undone, signs))
        if self._attempt.confirms(_SCENE, looks_reset, _RESET_S):
            self.next_run()
            self._tick(stamp_ns)
            self._unknown = ""
        elif not looks_reset and not self._regress(evidence) and judging:
            self._judge(evidence, prediction.moving)
        if self._cursor is not evidence.cursor:
            self._report_sight()
        return True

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
            self._blind = self._attempt.went_blind = True
            self._emit(Kind.BLIND, reason=self._unreadable or reason)
        elif self._armed:  # Not with `blind`, which ends a watch before it could hear this.
            self._check_timeout()

    def take_transitions(self) -> tuple[Transition, ...]:
        transitions, self._outbox = tuple(self._outbox), []
        return transitions

    def diagnosis(self) -> Diagnosis | None:
        attempt = self._attempt
        return self._diagnoser.current(attempt.stalled or (attempt.timed_out and not self._blind))

    def status(self) -> Status:
        verdict = Verdict(1.0, 1.0) if self.finished else self._attempt.verdict
        state, unknown = self._state(), self._unreadable or self._unknown
        return Status(
            episode_id=self.episode_id,
            attempt=self._attempt_id,
            state=state,
            reason=unknown if state is State.UNKNOWN else self._attempt.objection,
            task=self.task.name,
            stage=self._cursor.name,
            stage_index=self._cursor.index,
            stage_count=len(self.task.leaves),
            stage_progress=verdict.progress,
            task_progress=self._cursor.progress(verdict.progress),
            probability=0.0 if state is State.UNKNOWN else verdict.done,
            time_s=self._time_s(),
            stamp_ns=self._frame_ns,
        )

    def _begin(self, episode_id: str) -> None:
        self.episode_id = episode_id
        self._unknown = _WAITING
        self._blind = self._held = self._begun = False
        self._seen_done = set()
        self._abstentions, self._checkers = AbstentionWindow(), new_checkers()
        self._diagnoser = Diagnoser(self.task)
        self._enter(Cursor(self.task))
        self._skip_step = True

    def _enter(self, cursor: Cursor, by_command: bool = False) -> None:
        self._cursor = cursor
        self._attempt, self._paused = Attempt(), None
        self._begun |= by_command or cursor.index > 0
        self._armed = not self.finished and (by_command or self._settings.mode == "follow")
        self._attempt_id += self._armed
        # The time until the next data belongs to a commanded attempt only in part.
        self._skip_step = by_command

    def _interrupted(self) -> Attempt | None:
        attempt = self._attempt
        if self._held or not self._armed:
            return self._paused
        is_over = attempt.stalled or attempt.timed_out
        return attempt.continued() if (attempt.went_blind or self._blind) and not is_over else None

    def _watched(self) -> tuple[int, ...]:
        """The stages that must still hold, then the armed one."""
        if self._held:
            return ()
        return self._holding() + ((self._cursor.index,) if self._armed else ())

    def _holding(self) -> tuple[int, ...]:
        """The robot may get past an unreadable stage unseen. So meanwhile, only a stage that
        would still have to hold by then can come undone."""
        cursor, leaves = self._cursor, self.task.leaves
        holding = tuple(stage for stage in cursor.holding if not leaves[stage].unreadable)
        if not self._unreadable:
            return holding
        furthest = len(leaves) if self._settings.mode == "follow" else cursor.index + 1
        return tuple(stage for stage in self.task.holding(furthest) if stage in holding)

    @property
    def _unreadable(self) -> str:
        """Why the active stage cannot be judged, however good the view."""
        stage = self._cursor.stage
        return stage.unreadable if stage and not self._held else ""

    def _report_sight(self) -> None:
        """With usable input, only an unreadable stage makes the monitor blind."""
        if self._unreadable and not self._blind:
            self._blind = self._attempt.went_blind = True
            self._emit(Kind.BLIND, reason=self._unreadable)
        elif self._unreadable and self._armed:
            self._check_timeout()
        elif not self._unreadable and self._blind:
            self._blind, self._attempt.judged_s = False, self._attempt.elapsed_s
            self._emit(Kind.SIGHTED)

    def _reset_signs(self) -> tuple[int, ...]:
        """A finished scene has been reset when its first and last stages both look undone."""
        signs = (0, self._cursor.index - 1) if self.finished and self.repeats else ()
        return tuple(stage for stage in signs if not self.task.leaves[stage].unreadable)

    def _state(self) -> State:
        if self._unreadable or (self._unknown and (self._watched() or not self.finished)):
            return State.UNKNOWN
        if self.finished:
            return State.FINISHED
        if not self._armed:
            return State.IDLE
        return State.STALLED if self._attempt.stalled else State.TRACKING

    def _regress(self, evidence: Evidence) -> bool:
        doubted = evidence.doubted
        for stage in evidence.holding:
            if (done := evidence.verdicts[stage].done) >= self._thresholds.done:
                self._seen_done.add(stage)
            if self._attempt.confirms(stage, stage in doubted, self._settings.regress_s):
                back = self._cursor.at(stage)
                reason = "" if stage in self._seen_done else NEVER_SEEN_DONE
                found = self._diagnoser.regress(stage, was_done=not reason)
                self._emit(Kind.REGRESS, back, back, done, reason, found)
                self._enter(back)
                return True
        return False

    def _judge(self, evidence: Evidence, moving: bool) -> None:
        attempt, cursor = self._attempt, self._cursor
        attempt.verdict = evidence.verdicts[cursor.index]
        awaited = {each: text for each in self._checkers if (text := each.awaited(evidence))}
        attempt.awaited = " and ".join(awaited.values()) if evidence.looks_done else ""
        is_done = evidence.looks_done and not any(each.restarts_confirmation for each in awaited)
        if attempt.confirms(cursor.index, is_done, self._settings.confirm_s) and not awaited:
            self._seen_done.add(cursor.index)
            self._emit(Kind.ADVANCE, cursor, cursor.advanced(), attempt.verdict.done)
            self._diagnoser.advance(cursor.index)
            self._enter(cursor.advanced())
            return
        stall_s = self.task.leaves[cursor.index].stall_s or self._settings.stall_s
        if bool(reason := attempt.stall_reason(moving, stall_s)) != attempt.stalled:
            attempt.stalled = bool(reason)
            if reason:
                self._emit(Kind.STALL, reason=reason, diagnosis=self.diagnosis())
            else:
                self._emit(Kind.RESUME)
        self._check_timeout()

    def _check_timeout(self) -> None:
        timeout_s = self.task.leaves[self._cursor.index].timeout_s
        if timeout_s and self._attempt.elapsed_s >= timeout_s and not self._attempt.timed_out:
            self._attempt.timed_out = True
            reason = f"not done after {timeout_s:g} s"
            self._emit(Kind.TIMEOUT, reason=reason, diagnosis=self.diagnosis())

    def _tick(self, stamp_ns: int) -> None:
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        step_ns = 0 if self._stamp_ns is None else stamp_ns - self._stamp_ns
        if step_ns < 0:
            self._origin_ns += step_ns  # Episode time never runs backwards.
        self._attempt.elapsed_s += 0.0 if self._skip_step else max(0, step_ns) / NS_PER_S
        self._stamp_ns, self._skip_step = stamp_ns, False

    def _time_s(self) -> float:
        if self._stamp_ns is None or self._origin_ns is None:
            return 0.0
        return (self._stamp_ns - self._origin_ns) / NS_PER_S

    def _emit(
        self,
        kind: Kind,
        about: Cursor | None = None,
        after: Cursor | None = None,
        probability: float = 0.0,
        reason: str = "",
        diagnosis: Diagnosis | None = None,
    ) -> None:
        self._sequence += 1
        self._outbox.append(
            Transition(
                episode_id=self.episode_id,
                sequence=self._sequence,
                attempt=self._attempt_id,
                kind=kind,
                stage=(about or self._cursor).name,
                active_stage=(after or self._cursor).name,
                time_s=self._time_s(),
                stamp_ns=self._stamp_ns or 0,
                probability=probability,
                reason=reason,
                token="" if self._id_is_new else self.id_token,
                diagnosis=diagnosis,
            )
        )

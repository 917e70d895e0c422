"""Walks a plan on predictions, and decides which transitions happen."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import replace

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
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.abstention import AbstentionWindow
from stageguard_ros.core.tracking.already_done import AlreadyDone
from stageguard_ros.core.tracking.attempt import Attempt
from stageguard_ros.core.tracking.checkers import Evidence, new_checkers
from stageguard_ros.core.tracking.confirmation import Confirmation
from stageguard_ros.core.tracking.diagnoser import Diagnoser
from stageguard_ros.core.tracking.watchlist import Watchlist

RESTARTED = "the monitor restarted in mid-task; arm a stage or start an episode"
_WAITING = "waiting for data"


def unique_id() -> str:
    return uuid.uuid4().hex[:12]


def _written_name(stage: Stage | None) -> str:
    return stage.written_name if stage else ""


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
        self._verdicts: Mapping[int, Verdict] = {}  # Of the last decision, as are the readings.
        self._readings: Mapping[str, float] | None = None
        self._already_done = AlreadyDone()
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
        cursor = self._cursor.at(self._cursor.find(stage))
        interrupted = self._interrupted() if cursor == self._cursor else None
        self._enter(cursor, by_command=True)
        self._attempt = interrupted or self._attempt
        if not interrupted:
            self._diagnoser.begin(cursor)
        if self._held:
            self._held, self._unknown = False, _WAITING
        # The last decision may know already, which saves a pause between two skills.
        asked = cursor.index, *self._already_done.places(cursor, (cursor.index,))
        known = {} if self._unknown else self._verdicts
        done = (known[stage].done if stage in known else 1.0 for stage in asked)
        self._attempt.needs_skill = max(done) < self._thresholds.done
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
        self._cursor = Cursor(self.task, frozenset(checkpoint.done)).at(checkpoint.position)
        self._attempt_id, self._seen_done = checkpoint.attempt, {*self._cursor.done}
        self._diagnoser = Diagnoser(self._cursor)
        if checkpoint.origin_ns is not None:
            self._origin_ns = checkpoint.origin_ns
            self._stamp_ns = self._origin_ns + round(checkpoint.time_s * NS_PER_S)
        self._held = self._begun = self._blind = True
        self._unknown = RESTARTED
        self._emit(Kind.BLIND, reason=RESTARTED)

    def checkpoint(self) -> Checkpoint:
        counts = self._sequence, self._attempt_id, self._cursor.index
        mid_task = self._begun and not self.finished
        done = () if self.task.is_linear else tuple(sorted(self._cursor.done))
        return Checkpoint(
            self.task, self.episode_id, *counts, mid_task, self._origin_ns, self._time_s(), done
        )

    @property
    def finished(self) -> bool:
        return self._cursor.stage is None

    @property
    def needs_skill(self) -> bool:
        return self._attempt.needs_skill and self._state() is not State.UNKNOWN

    def wants_second_look(self, waited_s: float = math.inf) -> bool:
        return self._thresholds.sure is not None and self._confirmation.wants_second_look(waited_s)

    @property
    def repeats(self) -> bool:
        return self._settings.repeat and self._settings.mode == "follow" and not self._held

    def questions(self) -> tuple[int, ...]:
        """The stages that need a verdict."""
        if self._held:
            return ()
        may_hold, candidates = self._watchlist.may_hold, self._watchlist.candidates
        places = self._already_done.questions(self._cursor, candidates)
        return tuple(dict.fromkeys(may_hold + candidates + places + self._reset_signs()))

    def observe(self, stamp_ns: int, prediction: Prediction, readings: Mapping[str, float]) -> bool:
        """Returns whether the prediction counts as a decision."""
        self._tick(stamp_ns)
        lasting = self._abstentions.push(self._time_s(), prediction.problem)
        if lasting or (prediction.problem and not prediction.transient):
            self.lose_sight(lasting or prediction.problem)
        if lasting or prediction.problem:
            self._confirmation, self._verdicts = Confirmation(self._settings), {}
            return False
        self._frame_ns, self._readings = stamp_ns, readings
        self._confirmation.begin_decision(self._attempt.elapsed_s)
        candidates = self._watchlist.candidates
        self._verdicts = self._already_done.verdicts(self._cursor, candidates, prediction)
        if self._held:
            return True
        self._unknown = ""
        self._report_sight()
        # Whether other stages were judged as well must not change a cause.
        asked = {stage: prediction.verdicts[stage] for stage in self.questions()}
        self._diagnoser.observe(self._time_s(), replace(prediction, verdicts=asked))
        evidence = Evidence(
            self._cursor,
            self._verdicts,
            readings,
            self._thresholds,
            () if self._unjudgeable else candidates,
            self._watchlist.holding,
            prediction.seen,
            prediction.empty_handed,
            max(1, len(prediction.openings)),
        )
        self._already_done.observe(self._time_s(), evidence)
        signs = self._reset_signs()
        looks_reset = bool(signs) and all(map(evidence.looks_undone, signs))
        if self._confirmation.confirms_reset(looks_reset):
            self.next_run()
            self._tick(stamp_ns)
            self._unknown = ""
        elif not looks_reset and not self._regress(evidence) and evidence.judged:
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
        self._confirmation = Confirmation(self._settings)
        # Before any data or command nobody is relying on the monitor, so there is no event.
        if not self._blind and self._is_watching and (self._stamp_ns is not None or self._begun):
            self._blind = self._attempt.went_blind = True
            self._emit(Kind.BLIND, reason=self._unjudgeable or reason)
        elif self._armed:  # Not with `blind`, which ends a watch before it could hear this.
            self._check_timeout()

    def advanced(self) -> set[str]:
        """The stages whose `advance` has yet to be taken."""
        return {each.stage for each in self._outbox if each.kind is Kind.ADVANCE}

    def take_transitions(self) -> tuple[Transition, ...]:
        transitions, self._outbox = tuple(self._outbox), []
        return transitions

    def diagnosis(self) -> Diagnosis | None:
        attempt = self._attempt
        return self._diagnoser.current(attempt.stalled or (attempt.timed_out and not self._blind))

    def status(self) -> Status:
        verdict = Verdict(1.0, 1.0) if self.finished else self._attempt.verdict
        state, unknown = self._state(), self._unjudgeable or self._unknown
        return Status(
            episode_id=self.episode_id,
            attempt=self._attempt_id,
            state=state,
            reason=unknown if state is State.UNKNOWN else self._attempt.objection,
            task=self.task.name,
            stage=_written_name(self._cursor.stage),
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
        self._verdicts, self._readings, self._already_done = {}, None, AlreadyDone()
        self._enter(Cursor(self.task))
        self._diagnoser = Diagnoser(self._cursor)
        self._skip_step = True

    def _enter(self, cursor: Cursor, by_command: bool = False) -> None:
        if cursor.stage and cursor.stage.unreadable and self._settings.mode == "follow":
            readable = (i for i in cursor.open if not self.task.leaves[i].unreadable)
            cursor = replace(cursor, index=next(readable, cursor.index))
        self._cursor = cursor
        self._attempt, self._paused = Attempt(), None
        self._confirmation = Confirmation(self._settings)
        self._begun |= by_command or bool(cursor.done)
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

    @property
    def _watchlist(self) -> Watchlist:
        follows, passed = self._settings.mode == "follow", self._already_done.passed
        return Watchlist(self._cursor, follows, self._armed, self._readings, passed)

    @property
    def _is_watching(self) -> bool:
        return not self._held and (self._armed or bool(self._watchlist.holding))

    @property
    def _unjudgeable(self) -> str:
        return "" if self._held else self._watchlist.unjudgeable

    def _report_sight(self) -> None:
        """With usable input, only a stage that cannot be judged makes the monitor blind."""
        if self._unjudgeable and not self._blind:
            self._blind = self._attempt.went_blind = True
            self._emit(Kind.BLIND, reason=self._unjudgeable)
        elif self._unjudgeable and self._armed:
            self._check_timeout()
        elif not self._unjudgeable and self._blind:
            self._blind, self._attempt.judged_s = False, self._attempt.elapsed_s
            self._emit(Kind.SIGHTED)

    def _reset_signs(self) -> tuple[int, ...]:
        """A finished scene has been reset when its first and last stages both look undone."""
        done = self._cursor.done
        signs = (min(done), max(done)) if self.finished and self.repeats else ()
        return tuple(stage for stage in signs if not self.task.leaves[stage].unreadable)

    def _state(self) -> State:
        if self._unjudgeable or (self._unknown and (self._is_watching or not self.finished)):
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
            if self._confirmation.confirms_regress(evidence, stage, stage in doubted):
                back = self._cursor.undone(stage)
                reason = "" if stage in self._seen_done else NEVER_SEEN_DONE
                found = self._diagnoser.regress(stage, back, was_done=not reason)
                self._emit(Kind.REGRESS, stage, back, done, reason, found)
                self._already_done.regress(stage)
                self._enter(back)
                return True
        return False

    def _judge(self, evidence: Evidence, moving: bool) -> None:
        attempt, verdicts = self._attempt, [evidence.verdicts[i] for i in evidence.judged]
        # The robot may be at work on any stage that is open.
        attempt.verdict = replace(verdicts[0], progress=max(each.progress for each in verdicts))
        if any(self._advance(evidence, stage) for stage in evidence.judged) or not self._armed:
            return
        stall_s = max(
            self.task.leaves[i].stall_s or self._settings.stall_s for i in evidence.judged
        )
        if bool(reason := attempt.stall_reason(moving, stall_s)) != attempt.stalled:
            attempt.stalled = bool(reason)
            if reason:
                self._give_notice(Kind.STALL, reason)
            else:
                self._emit(Kind.RESUME)
        self._check_timeout()

    def _advance(self, evidence: Evidence, stage: int) -> bool:
        attempt, is_active = self._attempt, stage == self._cursor.index
        awaited = {each: text for each in self._checkers if (text := each.awaited(evidence, stage))}
        looks_done, reason, shown_by = evidence.looks_done(stage), "", stage
        if (place := self._already_done.shown_by(evidence, stage)) is not None:
            awaited = {each: its for each, its in awaited.items() if not each.restarts_confirmation}
            looks_done, shown_by = True, place
            reason = f"'{self.task.leaves[place].name}' is already done"
        is_done = looks_done and not any(each.restarts_confirmation for each in awaited)
        if is_active:
            attempt.awaited = " and ".join(awaited.values()) if looks_done else ""
            attempt.needs_skill |= not is_done
        if not self._confirmation.confirms_advance(
            evidence, stage, is_done=is_done, is_inferred=shown_by != stage, is_held=bool(awaited)
        ):
            return False
        after = self._cursor.advanced(stage)
        self._emit(Kind.ADVANCE, stage, after, evidence.verdicts[shown_by].done, reason)
        self._seen_done |= {stage} & {shown_by}
        self._already_done.advance(stage, was_passed=shown_by != stage)
        self._diagnoser.advance(stage, after)
        self._enter(after)
        return True

    def _check_timeout(self) -> None:
        stages = self._watchlist.candidates or (self._cursor.index,)
        timeout_s = max(self.task.leaves[stage].timeout_s or math.inf for stage in stages)
        if self._attempt.elapsed_s >= timeout_s and not self._attempt.timed_out:
            self._attempt.timed_out = True
            self._give_notice(Kind.TIMEOUT, f"not done after {timeout_s:g} s")

    def _give_notice(self, kind: Kind, reason: str) -> None:
        """A policy that is told the active stage must not be kept at an optional one for ever."""
        cursor = after = self._cursor
        if self._settings.mode == "follow" and (beyond := cursor.without(cursor.index)):
            after = replace(cursor, index=beyond.index)  # It stays open, should the robot do it.
        self._emit(kind, cursor.index, after, reason=reason, diagnosis=self.diagnosis())
        if after is not cursor:
            self._diagnoser.begin(after)
            self._enter(after)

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
        about: int | None = None,
        after: Cursor | None = None,
        probability: float = 0.0,
        reason: str = "",
        diagnosis: Diagnosis | None = None,
    ) -> None:
        self._sequence += 1
        stage = self._cursor.stage if about is None else self.task.leaves[about]
        self._outbox.append(
            Transition(
                episode_id=self.episode_id,
                sequence=self._sequence,
                attempt=self._attempt_id,
                kind=kind,
                stage=_written_name(stage),
                active_stage=_written_name((after or self._cursor).stage),
                time_s=self._time_s(),
                stamp_ns=self._stamp_ns or 0,
                probability=probability,
                reason=reason,
                token="" if self._id_is_new else self.id_token,
                diagnosis=diagnosis,
                repetition=stage.repetition if stage else 0,
            )
        )

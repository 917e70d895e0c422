"""One attempt at one stage: the evidence and the timers that start afresh with it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from stageguard_ros.core.events import Verdict

_PROGRESS_STEP = 0.05
_MOVING_PATIENCE = 4
_ROUNDING_S = 1e-6
_LONG_WAIT_S = 0.125  # With decisions closer than this, one more costs too little to spare it.


@dataclass
class Attempt:
    verdict: Verdict = field(default_factory=lambda: Verdict(0.0, 0.0))
    elapsed_s: float = 0.0
    timed_out: bool = False
    stalled: bool = False
    went_blind: bool = False
    needs_skill: bool = False  # Its stage has been seen not done.
    awaited: str = ""  # What holds back a stage that looks done.
    unconfirmed: bool = False  # A stage looks done, and waits for nothing but another decision.
    imminent: bool = False  # A stage is about to end.
    judged_s: float = 0.0  # The elapsed time up to which the stall timers have run.
    _streaks: dict[int, float] = field(default_factory=dict)
    _nearly_done_s: dict[int, float] = field(default_factory=dict)
    _best_progress: float = 0.0
    _without_progress_s: float = 0.0
    _at_rest_s: float = 0.0

    @property
    def objection(self) -> str:
        return f"looks done, but waits until {self.awaited}" if self.awaited else ""

    def confirms(self, stage: int, seen: bool, duration_s: float) -> bool:
        """Whether something has been seen of `stage` without a break, twice or more."""
        if not seen:
            self._streaks.pop(stage, None)
            return False
        if stage not in self._streaks:
            self._streaks[stage] = self.elapsed_s
            return False
        return self.elapsed_s - self._streaks[stage] + _ROUNDING_S >= duration_s

    def foresaw(self, stage: int, nearly_done: bool, period_s: float) -> bool:
        """Whether the decision before this one found `stage` nearly done, and so can confirm it."""
        before_s = self._nearly_done_s.pop(stage, None)
        if nearly_done:
            self._nearly_done_s[stage] = self.elapsed_s
        return before_s is not None and max(self.elapsed_s - before_s, period_s) >= _LONG_WAIT_S

    def continued(self) -> Attempt:
        """The same timers, for going on with the stage after `blind`."""
        attempt = replace(self, went_blind=False, needs_skill=False, awaited="")
        attempt.forget_evidence()
        return attempt

    def forget_evidence(self) -> None:
        self._streaks, self._nearly_done_s = {}, {}
        self.unconfirmed = self.imminent = False

    def stall_reason(self, moving: bool, stall_s: float) -> str:
        """Advance the stall timers to now. Empty while the robot is getting on."""
        step_s, self.judged_s = self.elapsed_s - self.judged_s, self.elapsed_s
        progressed = self.verdict.progress > self._best_progress + _PROGRESS_STEP
        if progressed:
            self._best_progress = self.verdict.progress
        if progressed or (moving and self._at_rest_s + _ROUNDING_S >= stall_s):
            self._without_progress_s = self._at_rest_s = 0.0
            return ""
        self._without_progress_s += step_s
        self._at_rest_s = 0.0 if moving else self._at_rest_s + step_s
        if self._at_rest_s + _ROUNDING_S >= stall_s:
            return f"no motion for {stall_s:g} s"
        if self._without_progress_s + _ROUNDING_S >= _MOVING_PATIENCE * stall_s:
            return f"no progress for {_MOVING_PATIENCE * stall_s:g} s"
        return ""

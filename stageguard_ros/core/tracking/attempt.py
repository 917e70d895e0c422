"""One attempt at one stage: its last verdict, and the timers that start afresh with it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from stageguard_ros.core.events import Verdict

_PROGRESS_STEP = 0.05
_MOVING_PATIENCE = 4
_ROUNDING_S = 1e-6


@dataclass
class Attempt:
    verdict: Verdict = field(default_factory=lambda: Verdict(0.0, 0.0))
    elapsed_s: float = 0.0
    timed_out: bool = False
    stalled: bool = False
    went_blind: bool = False
    needs_skill: bool = False  # Its stage has been seen not done.
    awaited: str = ""  # What holds back a stage that looks done.
    judged_s: float = 0.0  # The elapsed time up to which the stall timers have run.
    _best_progress: float = 0.0
    _without_progress_s: float = 0.0
    _at_rest_s: float = 0.0

    @property
    def objection(self) -> str:
        return f"looks done, but waits until {self.awaited}" if self.awaited else ""

    def continued(self) -> Attempt:
        """The same timers, for going on with the stage after `blind`."""
        return replace(self, went_blind=False, needs_skill=False, awaited="")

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

"""When decisions add up to an event, and when one more is worth taking ahead of its time."""

from stageguard_ros.core.samples import HALFWAY
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.tracking.checkers import Evidence

_GLIMPSED, _SEEN = 0.05, 0.7  # By the verifier.
_NEARLY_DONE, _IMMINENT = 0.8, 0.9  # Of a stage's progress.
_RESET_S = 1.0
_SURE_REGRESS_S = 0.15
_LONG_WAIT_S = 0.125  # With decisions closer than this, one more costs too little to spare it.
_ROUNDING_S = 1e-6
_SCENE = -1  # Stands for the whole plan in the evidence of a reset.


class Confirmation:
    """It lives for an unbroken run of decisions in one attempt."""

    def __init__(self, settings: MonitorSettings) -> None:
        self._settings = settings
        self._seen_since_s: dict[int, float] = {}
        self._nearly_done_s: dict[int, float] = {}
        self.begin_decision(0.0)

    def begin_decision(self, elapsed_s: float) -> None:
        self._now_s = elapsed_s
        self._is_unconfirmed = self._is_imminent = False

    def wants_second_look(self, waited_s: float) -> bool:
        """At once to confirm a stage, and halfway to the next decision if one is about to end."""
        is_halfway = waited_s * self._settings.rate_hz >= HALFWAY
        return self._is_unconfirmed or (self._is_imminent and is_halfway)

    def confirms_reset(self, looks_reset: bool) -> bool:
        return self._has_lasted(_SCENE, looks_reset, _RESET_S)

    def confirms_regress(self, evidence: Evidence, stage: int, is_doubted: bool) -> bool:
        wait_s = self._settings.regress_s
        if wait_s <= MonitorSettings.regress_s and _is_surely_undone(evidence, stage):
            wait_s = min(wait_s, _SURE_REGRESS_S)
        return self._has_lasted(stage, is_doubted, wait_s)

    def confirms_advance(
        self, evidence: Evidence, stage: int, *, is_done: bool, is_inferred: bool, is_held: bool
    ) -> bool:
        """A stage `is_inferred` from a later one, and `is_held` while a checker objects."""
        is_sure = is_done and not is_inferred and _is_sure(evidence, stage)
        has_lasted = self._has_lasted(stage, is_done, 0.0 if is_sure else self._settings.confirm_s)
        progress = 0.0 if is_held else evidence.verdicts[stage].progress
        was_foreseen = self._foresaw(stage, progress >= _NEARLY_DONE)
        if is_held:
            return False
        self._is_unconfirmed |= is_done
        self._is_imminent |= progress >= _IMMINENT and evidence.seen.get(stage, 1.0) >= _GLIMPSED
        return has_lasted or (is_sure and was_foreseen)

    def _has_lasted(self, stage: int, is_seen: bool, duration_s: float) -> bool:
        """Whether something has been seen of `stage` without a break, twice or more."""
        if not is_seen:
            self._seen_since_s.pop(stage, None)
            return False
        if stage not in self._seen_since_s:
            self._seen_since_s[stage] = self._now_s
            return False
        return self._now_s - self._seen_since_s[stage] + _ROUNDING_S >= duration_s

    def _foresaw(self, stage: int, is_nearly_done: bool) -> bool:
        """Whether the decision before this one found `stage` nearly done, and so can confirm it."""
        before_s = self._nearly_done_s.pop(stage, None)
        if is_nearly_done:
            self._nearly_done_s[stage] = self._now_s
        period_s = 1 / self._settings.rate_hz
        return before_s is not None and max(self._now_s - before_s, period_s) >= _LONG_WAIT_S


def _is_sure(evidence: Evidence, stage: int) -> bool:
    """The verifier must agree, as the arm's motion alone can lift a verdict for a moment."""
    sure, is_seen = evidence.thresholds.sure, evidence.seen.get(stage, 1.0) >= _SEEN
    return sure is not None and evidence.verdicts[stage].done >= sure and is_seen


def _is_surely_undone(evidence: Evidence, stage: int) -> bool:
    sure, is_seen = evidence.thresholds.sure, evidence.seen.get(stage, 0.0) <= 1 - _SEEN
    return sure is not None and evidence.verdicts[stage].done <= 1 - sure and is_seen

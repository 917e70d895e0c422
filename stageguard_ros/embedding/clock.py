"""The time of a caller's steps, and how old that makes a decision."""

import time

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.embedding.samples import stamp_of


class StepClock:
    """One episode's time: the caller's, or the steady clock's where the caller gives none.

    The caller's time stands still between steps, as a simulator's does, unless it is `real_time`.
    """

    def __init__(self, real_time: bool) -> None:
        self._real_time = real_time
        self._is_given: bool | None = None
        self._stamp_ns: int | None = None
        self._stamped_at_s = 0.0
        self._repeats = False

    def stamp(self, time_s: object) -> int:
        if self._is_given is (time_s is None):
            raise StageGuardError(
                "time_s was given for some steps and not for others; give it for all of an "
                "episode's steps, or for none"
            )
        return time.monotonic_ns() if time_s is None else stamp_of(time_s)

    def advance(self, stamp_ns: int, is_given: bool) -> None:
        """Call this once the step has been accepted."""
        self._is_given, self._repeats = is_given, stamp_ns == self._stamp_ns
        if not self._repeats:
            self._stamp_ns, self._stamped_at_s = stamp_ns, time.monotonic()

    def age_s(self, stamp_ns: int) -> float:
        """How far that stamp is from now, in either direction, since time may jump back."""
        if self._stamp_ns is None:
            return 0.0
        # Steps that repeat one time come from a source that has frozen, not from a paused one.
        runs_on = self._real_time or not self._is_given or self._repeats
        since_s = time.monotonic() - self._stamped_at_s if runs_on else 0.0
        return abs(self._stamp_ns - stamp_ns) / NS_PER_S + since_s

"""How one watch over one stage ends."""

from dataclasses import dataclass
from enum import Enum

from stageguard_ros.core.events import Kind, State, Status, Update

_FIRST_SIGHT_S = 2.0


class Ending(str, Enum):
    DONE = "done"
    UNDONE = "undone"
    STALLED = "stalled"
    TIMED_OUT = "timed_out"
    BLIND = "blind"
    CANCELLED = "cancelled"
    PREEMPTED = "preempted"
    REFUSED = "refused"
    SKILL_FAILED = "skill_failed"  # Only an executor can know this one.


@dataclass(frozen=True)
class Conclusion:
    """For `UNDONE`, `stage` is the one that came undone.

    `cause` is the value of a `Cause`, or empty. It stays text, as a newer monitor may know more.
    """

    ending: Ending
    stage: str
    reason: str = ""
    event_id: str = ""
    cause: str = ""
    cause_text: str = ""

    @property
    def why(self) -> str:
        """The cause as it ends a line in a log, or nothing."""
        return f"; cause {self.cause}: {self.cause_text}" if self.cause else ""

    def describe(self) -> str:
        return f"{self.stage}: {self.ending.value} {self.reason}".rstrip() + self.why


_ENDINGS = {
    Kind.ADVANCE: Ending.DONE,
    Kind.REGRESS: Ending.UNDONE,
    Kind.STALL: Ending.STALLED,
    Kind.TIMEOUT: Ending.TIMED_OUT,
    Kind.BLIND: Ending.BLIND,
}


@dataclass(frozen=True)
class Watch:
    """`armed` is what `Monitor.arm` returned. Events of any other attempt end nothing."""

    armed: Status

    def is_past(self, update: Update) -> bool:
        return update.status.attempt < self.armed.attempt

    def conclusion(self, update: Update, waited_s: float) -> Conclusion | None:
        armed, status = self.armed, update.status
        for event in update.transitions:
            if event.attempt == armed.attempt and event.kind in _ENDINGS:
                found = event.diagnosis
                cause = (found.cause.value, found.text) if found else ("", "")
                return Conclusion(_ENDINGS[event.kind], event.stage, event.reason, event.id, *cause)
        if self.is_past(update):
            return None
        if (status.episode_id, status.attempt) != (armed.episode_id, armed.attempt) or (
            status.state is State.IDLE
        ):
            return Conclusion(Ending.PREEMPTED, armed.stage, "the monitor was given other orders")
        # A monitor that was blind before the watch began has no new event to report.
        if status.state is State.UNKNOWN and waited_s >= _FIRST_SIGHT_S:
            return Conclusion(Ending.BLIND, armed.stage, status.reason)
        return None

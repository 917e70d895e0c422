"""What the grippers' openings alone say of a grasp."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

_EMPTY = 0.04  # A gripper that is less open than this has closed on nothing.
_STROKE = 0.1
_SETTLED = 0.03  # The most that it changes between two decisions, once it has closed.
# After closing, a good pick would look done within this much travel and time.
_LIFT, _LIFT_S = 0.12, 0.75


class Grasp(Enum):
    EMPTY = auto()
    CARRYING = auto()


@dataclass
class _Gripper:
    widest: float
    narrowest: float
    last: float
    carried: float = 0.0
    carried_s: float = 0.0


class GraspWatcher:
    """Only strokes count that begin after `forget`, since a stage may begin with a closed hand."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._grippers: list[_Gripper] = []
        self.has_opened = False

    def push(self, openings: Sequence[float], travel: float, step_s: float) -> Grasp | None:
        self._grippers = self._grippers or [_Gripper(each, each, each) for each in openings]
        found = None
        for its, now in zip(self._grippers, openings, strict=False):
            has_closed, is_settled = now < its.widest - _STROKE, abs(now - its.last) < _SETTLED
            self.has_opened |= now > its.narrowest + _STROKE
            its.widest, its.narrowest, its.last = max(its.widest, now), min(its.narrowest, now), now
            its.carried = its.carried + travel if has_closed and is_settled else 0.0
            its.carried_s = its.carried_s + step_s if has_closed and is_settled else 0.0
            if has_closed and now < _EMPTY:
                found = found or Grasp.EMPTY
            elif its.carried >= _LIFT and its.carried_s >= _LIFT_S:
                found = Grasp.CARRYING
        return found

"""Notices joints that are given two positions at once, as by a leftover joint_state_publisher.

A message does not say who sent it. So the sign is a position that keeps leaping away for one
message and straight back, which no joint can do.
"""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import islice, pairwise
from statistics import median

from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.samples import NS_PER_S

_TOLERANCE = 0.01  # Radians or metres.
_TOLERANCE_SHARE = 0.005  # Of the largest position, for drivers that send degrees or ticks.
_FULL_TURNS = (0.0, math.tau, 360.0)  # A joint at the end of its range flickers by a turn.
_RUN_UP_SHARE = 0.2
_OVER_NOISE = 20
_NOISE_SAMPLES = 32
_SAMPLES_KEPT = 256
_LAG_NS = NS_PER_S // 2  # A relay may be this far behind, and still agree.
_LEAPS = 3  # One or two may be a driver's glitch.
_LEAPS_APART_NS = NS_PER_S // 7
_LEAPS_WITHIN_NS = 5 * NS_PER_S // 2
_HOLD_NS = 5 * NS_PER_S // 2

History = deque[tuple[int, float]]


class JointDisputes:
    def __init__(self, needed_joints: frozenset[str] = frozenset()) -> None:
        """With no `needed_joints`, all are."""
        self._needed = needed_joints
        self._histories: dict[str, History] = defaultdict(lambda: deque(maxlen=_SAMPLES_KEPT))
        self._leaps_ns: deque[int] = deque(maxlen=_LEAPS)
        self._tolerance = _TOLERANCE
        self._problem, self._problem_ns = "", 0

    def problem(self, now_ns: int) -> str:
        """Nothing, once the dispute has been over for a while."""
        return self._problem if abs(now_ns - self._problem_ns) <= _HOLD_NS else ""

    def hear(
        self, topic: str, names: Sequence[str], positions: Sequence[float], received_ns: int
    ) -> None:
        readings: dict[str, float] = {}
        for name, position in zip(names, map(float, positions), strict=True):
            if (self._needed and name not in self._needed) or not math.isfinite(position):
                continue
            self._tolerance = max(self._tolerance, _TOLERANCE_SHARE * abs(position))
            first = readings.setdefault(name, position)
            if first != position and _distance(first, position) > self._tolerance:
                self._dispute(
                    f"{topic} names joint {name} twice in one message, with positions that "
                    "disagree; give each joint a name of its own",
                    received_ns,
                )
        if len(self._histories) > MAX_JOINTS:
            self._histories.clear()
        for name, position in readings.items():
            (history := self._histories[name]).append((received_ns, position))
            if self._leaps(history):
                self._count_leap(topic, name, history)

    def _leaps(self, history: History) -> bool:
        """Whether the last position but one lies far from the path of those around it."""
        if len(history) < 3:
            return False
        before, away, (now_ns, after) = history[-3][1], history[-2][1], history[-1]
        if abs(away - before) <= self._tolerance or abs(after - before) > abs(away - before) / 4:
            return False
        if len(history) > 3 and (before - history[-4][1]) / (away - before) > _RUN_UP_SHARE:
            return False  # It was on its way there, and has turned round.
        if self._leaps_ns and abs(now_ns - self._leaps_ns[-1]) < _LEAPS_APART_NS:
            return False
        latest = [position for _, position in islice(reversed(history), _NOISE_SAMPLES)]
        # Of the two positions before each one, the nearer is likely its own publisher's.
        steps = zip(latest, latest[1:], latest[2:], strict=False)
        noise = median(min(abs(a - b), abs(a - c)) for a, b, c in steps)
        least = max(self._tolerance, _OVER_NOISE * noise)
        if _distance(before, away) <= least:
            return False
        # A relay that lags leaps too, but over positions that the joint has just passed.
        low, high = sorted((before, away))
        passed = {p for ns, p in history if low < p < high and now_ns - ns <= _LAG_NS}
        return max(b - a for a, b in pairwise([low, *sorted(passed), high])) > least

    def _count_leap(self, topic: str, name: str, history: History) -> None:
        now_ns, leaps_ns = history[-1][0], self._leaps_ns
        leaps_ns.append(now_ns)
        is_often = len(leaps_ns) == _LEAPS and abs(now_ns - leaps_ns[0]) <= _LEAPS_WITHIN_NS
        if is_often or self.problem(now_ns):
            self._dispute(
                f"two publishers disagree about joint {name} on {topic}: it jumps back and forth "
                f"between {history[-1][1]:.3g} and {history[-2][1]:.3g}; stop one of them, such "
                "as a leftover joint_state_publisher",
                now_ns,
            )

    def _dispute(self, problem: str, now_ns: int) -> None:
        self._problem, self._problem_ns = self.problem(now_ns) or problem, now_ns


def _distance(a: float, b: float) -> float:
    return min(abs(abs(a - b) - turn) for turn in _FULL_TURNS)

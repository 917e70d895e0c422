"""How long an audit still has to run."""

import heapq
from collections.abc import Mapping

from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.recordings.episode import Episode


def length_s(episode: Episode) -> float:
    """From its headers. 0 if they cannot be read, which its own audit will report."""
    try:
        if end_ns := getattr(episode, "end_ns", 0):
            return float(end_ns - episode.start_ns) / NS_PER_S
        return max(s.count / s.rate_hz for s in episode.streams() if s.rate_hz)
    except Exception:
        return 0.0


class TimeLeft:
    """Goes by seconds of recording, since one episode may outlast a hundred others."""

    def __init__(self) -> None:
        self._running: dict[int | str, float] = {}
        self._ended: set[int | str] = set()
        self._judged_s = self._worked_s = 0.0
        self._heard_at_s: float | None = None

    def hear(self, name: int | str, judged_s: float, now_s: float) -> None:
        """The pace counts from the first progress, so that loading the student is no part of it."""
        if self._heard_at_s is not None:
            self._worked_s += (now_s - self._heard_at_s) * max(len(self._running), 1)
            self._judged_s += judged_s - self._running.get(name, 0.0)
        if judged_s or self._heard_at_s is not None:
            self._heard_at_s = now_s
        self._running[name] = judged_s

    def end(self, name: int | str) -> None:
        self._running.pop(name, None)
        self._ended.add(name)

    def estimate_s(self, lengths_s: Mapping[int | str, float]) -> float | None:
        """When the last worker will end, if each that is free takes the next of `lengths_s`."""
        if self._judged_s <= 0:
            return None
        queues_s = sorted(max(0.0, lengths_s[n] - s) for n, s in self._running.items()) or [0.0]
        for name, its_s in lengths_s.items():
            if name not in self._running and name not in self._ended:
                heapq.heapreplace(queues_s, queues_s[0] + its_s)
        return max(queues_s) * self._worked_s / self._judged_s

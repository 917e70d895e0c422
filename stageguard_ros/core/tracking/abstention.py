"""When abstentions add up to blindness."""

_WINDOW_S = 2.0
_BLIND_SHARE = 0.5
_SIGHTED_SHARE = 0.3  # Lower, because each `blind` stops a skill.


class AbstentionWindow:
    """The share of recent time that passed between an abstention and the next decision."""

    def __init__(self) -> None:
        self._spans: list[list[float]] = []
        self._abstaining = self._blind = False
        self._cause = ""

    def push(self, time_s: float, problem: str) -> str:
        """Take the next decision. Returns the latest problem while the monitor is to be blind."""
        if self._abstaining:
            self._spans[-1][1] = time_s
        elif problem:
            self._spans.append([time_s, time_s])
        self._abstaining, self._cause = bool(problem), problem or self._cause
        since_s = time_s - _WINDOW_S
        self._spans = [span for span in self._spans if span[1] > since_s]
        share = sum(end_s - max(start_s, since_s) for start_s, end_s in self._spans) / _WINDOW_S
        # One unbroken span, such as a hand before the lens, is over with the first good frame.
        self._blind = (self._abstaining or len(self._spans) > 1) and (
            share + 1e-6 >= (_SIGHTED_SHARE if self._blind else _BLIND_SHARE)
        )
        return self._cause if self._blind else ""

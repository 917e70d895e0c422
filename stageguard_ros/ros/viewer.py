"""A live view of a monitor, in the terminal."""

import shutil
import sys
import time
from collections import deque
from typing import Any

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.msg import Explanation, Progress, Transition
from stageguard_ros.ros.command_node import command_node
from stageguard_ros.ros.executor.settings import SILENCE_S
from stageguard_ros.ros.monitor.outputs import TRANSITION_QOS

_EVENTS_SHOWN = 8
_IDS_KEPT = 1000
_BAR = 30
_REDRAW_S = 0.1


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _bar(label: str, share: float) -> str:
    return f"{label:<6}[{'#' * round(_BAR * share):-<{_BAR}}] {share:4.0%}"


class View:
    def __init__(self, monitor: str) -> None:
        self._monitor = monitor
        self._progress: Any = None
        self._heard_s = 0.0
        self._events: dict[str, str] = {}
        self._explanations: dict[str, str] = {}
        self.news: deque[str] = deque(maxlen=_IDS_KEPT)

    def on_progress(self, message: Any) -> None:
        self._progress, self._heard_s = message, time.monotonic()

    def on_transition(self, event: Any) -> None:
        line = f"{event.time_s:7.1f} s  {event.kind:<8} {event.stage}  {event.cause}"
        self._keep(self._events, event.id, line.rstrip())

    def on_explanation(self, explanation: Any) -> None:
        self._keep(self._explanations, explanation.id, f"{'':11}{explanation.text}")

    def _keep(self, texts: dict[str, str], event_id: str, text: str) -> None:
        if event_id not in texts:
            texts[event_id] = _printable(text)
            self.news.append(texts[event_id])
            if len(texts) > _IDS_KEPT:
                del texts[next(iter(texts))]

    def headline(self) -> str:
        now = self._progress
        if now is None or time.monotonic() - self._heard_s > SILENCE_S:
            return f"No word from {self._monitor}"
        stage = f", {now.stage} ({now.stage_index + 1} of {now.stage_count})" if now.stage else ""
        return _printable(
            f"{now.task}: {now.state}{stage}" + (f": {now.reason}" if now.reason else "")
        )

    def screen(self) -> list[str]:
        now, bars = self._progress, ["", "", ""]
        if now and now.state != Progress.UNKNOWN and time.monotonic() - self._heard_s <= SILENCE_S:
            shares = now.task_progress, now.stage_progress, now.probability
            bars = [*map(_bar, ("Task", "Stage", "Done"), shares)]
        lines = [self.headline(), *bars, ""]
        for event_id in list(self._events)[-_EVENTS_SHOWN:]:
            lines += [self._events[event_id], self._explanations.get(event_id, "")]
        return lines


def watch(monitor: str) -> None:
    """Until interrupted. Into a pipe it writes each change as a line."""
    view, shown = View(monitor), object()
    with command_node(f"stageguard_watch_{time.monotonic_ns()}") as (node, executor):
        subscribe = node.create_subscription
        try:
            subscribe(Progress, f"{monitor}/progress", view.on_progress, 1)
        except Exception as error:  # rclpy has several, with no common base.
            raise StageGuardError(f"'{monitor}' is not a valid node name; correct it") from error
        subscribe(Transition, f"{monitor}/transition", view.on_transition, TRANSITION_QOS)
        subscribe(Explanation, f"{monitor}/explanation", view.on_explanation, TRANSITION_QOS)
        while True:
            executor.spin_once(timeout_sec=_REDRAW_S)
            shown = _redraw(view, shown) if sys.stdout.isatty() else _append(view, shown)


def _redraw(view: View, shown: object) -> object:
    columns, rows = shutil.get_terminal_size()
    if (lines := [line[: columns - 1] for line in view.screen()[: rows - 1]]) != shown:
        print("\x1b[H" + "".join(f"{line}\x1b[K\n" for line in lines), end="\x1b[J", flush=True)
    return lines


def _append(view: View, shown: object) -> object:
    while view.news:
        print(view.news.popleft(), flush=True)
    if (headline := view.headline()) != shown:
        print(headline, flush=True)
    return headline

"""A switcher that sees no image, and drives the monitor's own tracker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.simulation.history import History
from benchmarks.simulation.rig import CONTROL_HZ
from stageguard_ros.core.events import Status, Update, Verdict
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.tracking.tracker import Tracker

if TYPE_CHECKING:
    from benchmarks.simulation.world import World

# From the run so far and the armed stage, to each stage's probability of being done.
Judge = Callable[[History, int], Sequence[float]]

_STILL_RAD = 0.01


def oracle(history: History, armed: int) -> Sequence[float]:
    return [float(holds) for holds in history.holds[-1]]


class JudgeSwitcher:
    def __init__(self, task: Task, judge: Judge, settings: MonitorSettings) -> None:
        self._tracker = Tracker(task, settings)
        self._judge = judge

    def arm(self, stage: str) -> Status:
        self._tracker.arm(stage)
        return self._tracker.status()

    def decide(self, world: World) -> Update:
        history, tracker = world.history, self._tracker
        beliefs = list(self._judge(history, tracker.status().stage_index))
        history.beliefs.append((world.time_s, beliefs))
        moving = np.ptp(history.joints[-CONTROL_HZ // 2 :], axis=0).max() > _STILL_RAD
        verdicts = {stage: Verdict(done, 0.0) for stage, done in enumerate(beliefs)}
        tracker.observe(round(world.time_s * NS_PER_S), verdicts, bool(moving))
        return Update(tracker.status(), tracker.take_transitions(), decided=True)

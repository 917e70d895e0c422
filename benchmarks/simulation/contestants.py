"""Builds each switcher for a task, and names the folder that its runs are kept in."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.simulation.history import History
from benchmarks.simulation.loop import Switcher
from benchmarks.simulation.plans import Plan
from benchmarks.simulation.switchers import JudgeSwitcher, oracle
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.runtime.bundle import Bundle

if TYPE_CHECKING:
    from benchmarks.simulation.scene import Scene

NAMES = ("student", "oracle", "timer", "joints")
COMMANDED = MonitorSettings(mode="commanded")


@dataclass(frozen=True)
class Contest:
    """docs/closed-loop.md says how the defaults were chosen."""

    out: Path
    model: str = ""
    latency_s: float = 0.1
    timer_margin: float = 3.0
    joints_done: float = 0.7
    joints_undone: float = 0.2

    def folder(self, switcher: str) -> Path:
        """Runs are reused only under the same settings."""
        own = {
            "student": lambda: Bundle.find(self.model).digest,
            "oracle": lambda: None,
            "timer": lambda: self.timer_margin,
            "joints": lambda: (self.joints_done, self.joints_undone),
        }[switcher]()
        key = hashlib.sha256(repr((own, self.latency_s)).encode()).hexdigest()[:10]
        return self.out / f"{switcher}-{key}"

    def maker(self, switcher: str, plan: Plan, scene: Scene) -> Callable[[], Switcher]:
        from benchmarks.simulation import baselines, student

        if switcher == "student":
            model = student.CandidStudent(Bundle.open(self.model), plan.task)
            return lambda: student.StudentSwitcher(model, COMMANDED)
        if switcher == "oracle":
            return lambda: JudgeSwitcher(plan.task, oracle, COMMANDED)
        histories = self._demonstrations(plan, scene)
        if switcher == "timer":
            timer = baselines.Timer(plan.task, histories, self.timer_margin)
            return lambda: JudgeSwitcher(plan.task, timer, replace(COMMANDED, stall_s=3600))
        trees = baselines.JointsOnly(plan.task, histories)
        settings = replace(
            COMMANDED, done_threshold=self.joints_done, undone_threshold=self.joints_undone
        )
        return lambda: JudgeSwitcher(plan.task, trees, settings)

    def _demonstrations(self, plan: Plan, scene: Scene) -> list[History]:
        from benchmarks.simulation import demonstrations

        paths = [demonstrations.log_path(self.out, plan, n) for n in range(demonstrations.COUNT)]
        for number, path in enumerate(paths):
            if not path.exists():
                faults = demonstrations.faults_of(plan, number)
                demonstrations.perform(scene, plan, number, faults)[0].save(path)
        return [History.load(path) for path in paths]

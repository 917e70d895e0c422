"""Builds each switcher for a task, and names the folder that its runs are kept in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.simulation.faults import COUNT, faults_of
from benchmarks.simulation.history import History, log_path
from benchmarks.simulation.loop import Switcher
from benchmarks.simulation.plans import Plan
from benchmarks.simulation.switchers import JudgeSwitcher, StudentSwitcher, oracle
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.evaluation.baselines.commanded import JointsAndSkill, SkillTimer
from stageguard_ros.files.cache import code_version, result_key
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent

if TYPE_CHECKING:
    from benchmarks.simulation.scene import Scene

NAMES = ("student", "oracle", "timer", "joints")
COMMANDED = MonitorSettings(mode="commanded")

_CODE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Contest:
    """docs/closed-loop.md says how the defaults were chosen.

    `model` is one bundle for every task, or a folder with one under each task's name.
    With `any_order`, the odd seeds are run against the written order. With `already_done`, a run
    starts with the first thing where it belongs.
    """

    out: Path
    model: str = ""
    latency_s: float = 0.1
    timer_margin: float = 3.0
    joints_done: float = 0.7
    joints_undone: float = 0.2
    any_order: bool = False
    already_done: bool = False

    def student(self, plan: Plan) -> str:
        own = Path(self.model) / plan.name
        return str(own) if self.model and own.is_dir() else self.model

    def folder(self, switcher: str, plan: Plan) -> Path:
        """Runs are reused only under the same settings and code."""
        own = {
            "student": lambda: Bundle.find(self.student(plan)).digest,
            "oracle": lambda: None,
            "timer": lambda: self.timer_margin,
            "joints": lambda: (self.joints_done, self.joints_undone),
        }[switcher]()
        common = self.latency_s, self.any_order, self.already_done, code_version(_CODE)
        return self.out / f"{switcher}-{result_key(own, *common)}"

    def maker(self, switcher: str, plan: Plan, scene: Scene) -> Callable[[], Switcher]:
        task = plan.task
        if switcher == "student":
            bundle = Bundle.open(self.student(plan))
            student = BundleStudent(bundle, BackendSettings(threads=1))
            return lambda: StudentSwitcher(student, task, COMMANDED, bundle.manifest.robot)
        if switcher == "oracle":
            return lambda: JudgeSwitcher(task, oracle, COMMANDED)
        histories = self._demonstrations(plan, scene)
        judge: SkillTimer | JointsAndSkill
        if switcher == "timer":
            clean = [row for each in histories if not each.struck for row in each.labels(task)]
            judge = SkillTimer(task, clean, self.timer_margin)
            settings = replace(COMMANDED, stall_s=3600)
        else:
            judge = JointsAndSkill([(each.skill_log(task), each.holds) for each in histories])
            settings = replace(
                COMMANDED, done_threshold=self.joints_done, undone_threshold=self.joints_undone
            )
        return lambda: JudgeSwitcher(task, lambda run, at: judge(run.skill_log(task), at), settings)

    def _demonstrations(self, plan: Plan, scene: Scene) -> list[History]:
        from benchmarks.simulation import demonstrations

        out = self.out / f"demonstrations-{result_key(code_version(_CODE))}"
        paths = [log_path(out, plan, n) for n in range(COUNT)]
        for number, path in enumerate(paths):
            if not path.exists():
                faults = faults_of(plan, number)
                demonstrations.perform(scene, plan, number, faults)[0].save(path)
        return [History.load(path) for path in paths]

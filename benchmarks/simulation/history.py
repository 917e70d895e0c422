"""What happened in one run. Reading it needs no simulator."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path

import cattrs

from benchmarks.simulation.plans import Plan
from benchmarks.simulation.rig import CONTROL_HZ
from stageguard_ros.core.plan.labels import Event, Label, Outcome
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.baselines.commanded import SkillLog
from stageguard_ros.files.atomic import write_bytes

_STEP_S = 1 / CONTROL_HZ


def log_path(out: Path, plan: Plan, number: int) -> Path:
    return out / "histories" / plan.name / f"{number:02d}.json"


@dataclass
class Attempt:
    """One run of a skill. `fault` names the injected one that made it fail."""

    stage: str
    start_s: float
    end_s: float | None = None
    fault: str = ""


@dataclass
class History:
    """`holds` and `joints` have a row for each control step.

    `beliefs` has one for each decision: its time, and whether each stage looked done.
    `causes` has the time and cause of each event that gave one.
    """

    holds: list[list[bool]]
    joints: list[list[float]] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    struck: list[tuple[float, str]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    beliefs: list[tuple[float, list[float]]] = field(default_factory=list)
    causes: list[tuple[float, str]] = field(default_factory=list)
    succeeded: bool = False

    def labels(self, task: Task) -> list[Label]:
        rows = [row for i, stage in enumerate(task.leaves) for row in self._rows(i, stage.name)]
        return sorted(rows, key=lambda row: (row.end_s, row.outcome is Outcome.UNDONE))

    def skill_log(self, task: Task) -> SkillLog:
        starts = [(attempt.start_s, task.index(attempt.stage)) for attempt in self.attempts]
        return SkillLog(CONTROL_HZ, self.joints, starts)

    def _rows(self, index: int, stage: str) -> list[Label]:
        """A skill that was restarted with no fault, as after a pause, is still the same attempt."""
        holds = [row[index] for row in self.holds]
        changes = (n for n, (a, b) in enumerate(pairwise([False, *holds])) if a != b)
        marks = [(n * _STEP_S, "change") for n in changes]
        for attempt, after in zip(self.attempts, [*self.attempts[1:], None], strict=True):
            if attempt.stage == stage and attempt.end_s is not None:
                marks.append((attempt.start_s, "start"))
                if attempt.fault or not after or after.stage != stage:
                    marks.append((attempt.end_s, "end"))
        rows: list[Label] = []
        start_s, done = None, False
        for time_s, mark in sorted((round(time_s, 2), mark) for time_s, mark in marks):
            if mark == "start":
                start_s = time_s if start_s is None and not done else start_s
            elif mark == "change":
                done = not done
                if start_s is None:
                    start_s = round(max(0.0, time_s - _STEP_S), 2) if done else rows[-1].end_s
                rows.append(Label(stage, start_s, time_s, Outcome.DONE if done else Outcome.UNDONE))
                start_s = None
            elif start_s is not None:
                rows.append(Label(stage, start_s, time_s, Outcome.FAILED))
                start_s = None
        return rows

    def save(self, path: Path) -> None:
        write_bytes(path, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, path: Path) -> History:
        return cattrs.structure(json.loads(path.read_bytes()), cls)

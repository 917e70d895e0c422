"""Pairs episodes with their labels and streams, before any slow work starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.rig import Rig

_OVERRUN_S = 1.0


@dataclass(frozen=True)
class Source:
    entry: Entry
    truth: Truth

    @property
    def completed(self) -> set[str]:
        return {change.stage for change in self.truth.transitions if change.kind is Kind.ADVANCE}

    def check_duration(self, duration_s: float) -> None:
        if (last_s := self.truth.labels[-1].end_s) > duration_s + _OVERRUN_S:
            raise StageGuardError(
                f"a label ends at {last_s:g}, but the recording lasts {duration_s:.1f} s; "
                "give times in seconds from the episode's start, not in frames"
            )


@dataclass(frozen=True)
class LabelledData:
    sources: tuple[Source, ...]
    rig: Rig

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(dict.fromkeys(source.truth.task for source in self.sources))

    def of_task(self, task: Task) -> list[Source]:
        return [source for source in self.sources if source.truth.task == task]

    def split(self, share: float) -> tuple[LabelledData, LabelledData]:
        """Episodes to learn from, and a share of each task's held out, evenly spread among them."""
        held: list[Source] = []
        for task in self.tasks:
            sources = self.of_task(task)
            count = min(round(share * len(sources)), len(sources) - 1)
            chosen = [sources[(2 * n + 1) * len(sources) // (2 * count)] for n in range(count)]
            if not _never_completed(task, [s for s in sources if s not in chosen]):
                held += chosen
        kept = tuple(source for source in self.sources if source not in held)
        return replace(self, sources=kept), replace(self, sources=tuple(held))


def _never_completed(task: Task, sources: Sequence[Source]) -> list[str]:
    return [s.name for s in task.leaves if not any(s.name in each.completed for each in sources)]


def gather(sources: Sequence[Source], robot: Robot, use_joints: bool = True) -> LabelledData:
    data = LabelledData(tuple(sources), Rig.of(sources[0].entry, robot, use_joints))
    for source in sources:
        with located(f"episode {source.entry.id}"):
            data.rig.select(source.entry.episode)
    if len({task.name for task in data.tasks}) < len(data.tasks):
        raise StageGuardError("two different tasks have one name; rename one")
    joints = tuple(JointSpec(name, 0, 0, 1, name in robot.grippers) for name in data.rig.joints)
    for task in data.tasks:
        task.check_conditions(InputSpec(data.rig.cameras, joints))
    check_completed(data)
    return data


def check_completed(data: LabelledData) -> None:
    for task in data.tasks:
        if never := _never_completed(task, data.of_task(task)):
            raise StageGuardError(
                f"no chosen episode completes {listing(never)}; label one that does"
            )

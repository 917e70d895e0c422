"""The one interface through which the student and each baseline are run."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stageguard_ros.core.events import Kind, Status, Transition, Verdict
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Observation, Pixels
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.replay import Moment, Trace
from stageguard_ros.runtime.student import BundleStudent

_FRAMES_REMEMBERED = 4096
_NO_VIEW: WindowView[Floats] = WindowView((), np.zeros(0, np.float32), moving=True)


class Contender(Protocol):
    """It is causal: the verdicts at a moment rest on that observation and earlier ones."""

    @property
    def thresholds(self) -> Thresholds: ...

    def judge_all(self, task: Task, observations: Sequence[Observation]) -> Sequence[Moment]: ...


@dataclass(frozen=True)
class Run:
    """What the monitor's tracker makes of a contender's verdicts."""

    moments: Sequence[Moment]
    statuses: Sequence[Status]
    events: Sequence[Transition]

    @classmethod
    def of(cls, contender: Contender, task: Task, observations: Sequence[Observation]) -> Run:
        moments = contender.judge_all(task, observations)
        return cls(moments, *Trace(Truth(task, ()), moments).replay(contender.thresholds))

    @property
    def progress(self) -> Floats:
        return np.array([status.task_progress for status in self.statuses], np.float32)

    @property
    def completes(self) -> bool:
        return any(e.kind is Kind.ADVANCE and not e.active_stage for e in self.events)


def as_moments(observations: Sequence[Observation], done: Floats, progress: Floats) -> list[Moment]:
    """For a baseline, which never abstains. The arrays are [moment, stage]."""
    return [
        Moment(each.stamp_ns, each.joints, _NO_VIEW, [*map(Verdict, *rows)])
        for each, *rows in zip(observations, done.tolist(), progress.tolist(), strict=True)
    ]


def pixels(observation: Observation) -> Pixels:
    return np.stack([frame.load() for frame in observation.frames])


class StudentContender(BundleStudent):
    """It remembers recent frames, since most probes show the same ones again."""

    _tokens: dict[bytes, Floats] | None = None

    def judge_all(self, task: Task, observations: Sequence[Observation]) -> Sequence[Moment]:
        return Trace.record(self, Truth(task, ()), observations).moments

    def encode(self, images: Pixels) -> Floats:
        if self._tokens is None or len(self._tokens) > _FRAMES_REMEMBERED:
            self._tokens = {}
        if (key := hashlib.sha1(images.tobytes()).digest()) not in self._tokens:
            self._tokens[key] = super().encode(images)
        return self._tokens[key]

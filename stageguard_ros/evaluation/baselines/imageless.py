"""What can be had without looking at the images."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor

from stageguard_ros.core.events import Kind, Verdict
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.replay import Moment

_CONFIRMATION_S = 0.2  # The tracker takes this long, so the timer may start as much earlier.


@dataclass(frozen=True)
class JointRun:
    """A training episode, less its images."""

    truth: Truth
    times_s: NDArray[np.float64]
    joints: Floats


class ElapsedTime:
    """A stage is done from the median time at which the demonstrations last completed it."""

    def __init__(self, runs: Sequence[JointRun]) -> None:
        ends = [
            {t.stage: t.time_s for t in run.truth.transitions if t.kind is Kind.ADVANCE}
            for run in runs
        ]
        self._ends_s = [
            np.median([end[stage.name] for end in ends if stage.name in end]) - _CONFIRMATION_S
            for stage in runs[0].truth.task.leaves
        ]

    def judge_all(self, moments: Sequence[Moment]) -> list[list[Verdict]]:
        spans = list(pairwise([0.0, *self._ends_s]))
        return [
            [Verdict(float(m.time_s >= s[1]), float(np.interp(m.time_s, s, (0, 1)))) for s in spans]
            for m in moments
        ]


class JointsOnly:
    """Trees on the joint features that the student gets."""

    def __init__(self, runs: Sequence[JointRun], spec: InputSpec) -> None:
        features, targets = [], []
        for run in runs:
            window: LpuWindow[None] = LpuWindow(spec)
            for time_s, joints in zip(run.times_s, run.joints, strict=True):
                pose = spec.pose(joints, np.empty(0, np.uint8))
                features.append(window.push(time_s, pose, joints, None).joints)
                targets.append([run.truth.is_done(s.name, time_s) for s in run.truth.task.leaves])
        self._trees = ExtraTreesRegressor(100, min_samples_leaf=2, random_state=0)
        self._trees.fit(np.array(features), np.array(targets, float).squeeze())

    def judge_all(self, moments: Sequence[Moment]) -> list[list[Verdict]]:
        if not (features := [moment.view.joints for moment in moments if moment.view]):
            return []
        rows = self._trees.predict(np.array(features)).reshape(len(moments), -1).tolist()
        return [[Verdict(done, 0.0) for done in row] for row in rows]

"""The two baselines that see no image, as contenders."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S, Observation
from stageguard_ros.core.settings import Thresholds
from stageguard_ros.evaluation.baselines.imageless import ElapsedTime, JointRun, JointsOnly
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.replay import Moment

_NO_IMAGES, _NO_POSE = np.zeros(0, np.uint8), np.zeros(1, np.float32)


class Imageless:
    """Gives a baseline the window of joints that the student would get."""

    thresholds = Thresholds()

    def __init__(self, judge: ElapsedTime | JointsOnly, spec: InputSpec) -> None:
        self._judge = judge
        self._spec = spec

    def judge_all(self, task: Task, observations: Sequence[Observation]) -> list[Moment]:
        window: LpuWindow[np.ndarray] = LpuWindow(self._spec)
        moments = []
        for each in observations:
            joints = np.array([*each.joints.values()], np.float32)
            pose = self._spec.pose(joints, _NO_IMAGES) if self._spec.joints else _NO_POSE
            view = window.push(each.stamp_ns / NS_PER_S, pose, joints, pose)
            moments.append(Moment(each.stamp_ns, each.joints, view, []))
        verdicts = self._judge.judge_all(moments)
        return [
            Moment(m.stamp_ns, m.joints, m.view, v) for m, v in zip(moments, verdicts, strict=True)
        ]


def _runs(clips: Sequence[Clip]) -> list[JointRun]:
    return [JointRun(clip.truth, clip.times_s, clip.joints) for clip in clips]


def elapsed_time(clips: Sequence[Clip], spec: InputSpec) -> Imageless:
    return Imageless(ElapsedTime(_runs(clips)), spec)


def joints_only(clips: Sequence[Clip], spec: InputSpec) -> Imageless:
    return Imageless(JointsOnly(_runs(clips), spec), spec)

"""What can be had without looking at the images."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from stageguard_ros.core.events import Kind
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats
from stageguard_ros.evaluation.clips import Clip
from stageguard_ros.evaluation.predictors import Baseline, Stream

_CONFIRMATION_S = 0.2  # The tracker takes this long, so the timer may start as much earlier.


class ElapsedTime(Baseline):
    """A stage is done from the median time at which the demonstrations last completed it."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        ends = [
            {t.stage: t.time_s for t in clip.truth.transitions if t.kind is Kind.ADVANCE}
            for clip in clips
        ]
        self._ends_s = [
            np.median([end[stage.name] for end in ends if stage.name in end]) - _CONFIRMATION_S
            for stage in clips[0].truth.task.leaves
        ]

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        times_s = np.array([each.time_s for each in observations])
        progress = [np.interp(times_s, span, (0, 1)) for span in pairwise([0.0, *self._ends_s])]
        return (times_s[:, None] >= self._ends_s).astype(np.float32), np.array(progress).T


class JointsOnly(Baseline):
    """Trees on the joint features that the student gets."""

    def __init__(self, clips: Sequence[Clip], spec: InputSpec) -> None:
        self._spec = spec
        runs = [(clip.truth, *clip.usable(speed)) for clip in clips for speed in (0.5, 1.0)]
        done = [
            [truth.is_done(s.name, t) for s in truth.task.leaves]
            for truth, its, _ in runs
            for t in its
        ]
        features = np.concatenate([self._features(observations) for *_, observations in runs])
        self._trees = ExtraTreesRegressor(100, min_samples_leaf=2, random_state=0)
        self._trees.fit(features, np.array(done, float).squeeze())

    def predict(self, task: Task, observations: Stream) -> tuple[Floats, Floats]:
        done = self._trees.predict(self._features(observations)).reshape(len(observations), -1)
        return done, np.zeros_like(done)

    def _features(self, observations: Stream) -> Floats:
        window, rows = LpuWindow[None](self._spec), []
        for each in observations:
            joints = np.array([*each.joints.values()], np.float32)
            pose = self._spec.pose(joints, np.empty(0, np.uint8))
            rows.append(window.push(each.time_s, pose, joints, None).joints)
        return np.array(rows)

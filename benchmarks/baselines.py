"""What can be had without looking at the images."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from stageguard_ros.core.events import Kind, Verdict
from stageguard_ros.core.labels import TrueTransition
from stageguard_ros.core.lpu import WindowView
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Floats, Pixels
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.task import Task
from stageguard_ros.learning.sources import Source
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.preprocess import shrink


def elapsed_time(train: Sequence[Source]) -> list[TrueTransition]:
    """Each stage advances at the median time at which the demonstrations last completed it."""
    ends = [
        {t.stage: t.time_s for t in source.truth.transitions if t.kind is Kind.ADVANCE}
        for source in train
    ]
    return [
        TrueTransition(
            float(np.median([end[stage.name] for end in ends if stage.name in end])),
            Kind.ADVANCE,
            stage.name,
        )
        for stage in train[0].truth.task.leaves
    ]


class JointsOnly:
    """Trees on the joint features that the student gets, behind the same tracker."""

    def __init__(self, bundle: Bundle, train: Sequence[Source]) -> None:
        self.spec = bundle.manifest.inputs
        task = bundle.task()
        self._instructions = [stage.instruction for stage in task.leaves]
        self._trees: ExtraTreesRegressor | None = None
        features, targets = [], []
        for source in train:
            # Until the trees are fitted nothing is done, so the monitor asks at every moment.
            monitor = Monitor(self, task, MonitorSettings(rate_hz=10), bundle.robot(Robot()))
            monitor.start_episode(origin_ns=0)
            for update in monitor.run(source.entry.episode.samples(source.selection)):
                if update.decided:
                    features.append(self._joints)
                    time_s = update.status.time_s
                    targets.append([source.truth.is_done(s.name, time_s) for s in task.leaves])
        trees = ExtraTreesRegressor(100, min_samples_leaf=2, random_state=0)
        self._trees = trees.fit(np.array(features), np.array(targets, float))

    def check(self, task: Task) -> list[str]:
        return []

    def prepare(self, image: Pixels) -> Pixels:
        return shrink(image, 64)

    def encode(self, images: Pixels) -> Floats:
        return np.zeros(0, np.float32)

    def judge(self, view: WindowView[Floats], instructions: Sequence[str]) -> list[Verdict]:
        self._joints = view.joints
        if self._trees is None:
            return [Verdict(0.0, 0.0) for _ in instructions]
        done = np.ravel(self._trees.predict(view.joints[None]))
        return [Verdict(float(done[self._instructions.index(i)]), 0.0) for i in instructions]

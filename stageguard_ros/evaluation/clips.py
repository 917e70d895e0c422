"""A labelled episode in memory, which can be played in any order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import NS_PER_S, Floats, Frame, Observation, Pixels
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.labelling.signals import check_usable
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.preprocess import prepare

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Clip:
    """Arrays with a row for each moment. `images` is [moment, camera, row, column, colour]."""

    id: int | str
    truth: Truth
    rig: Rig
    times_s: Times
    images: Pixels
    joints: Floats
    step_s: float = 1 / MonitorSettings.rate_hz  # From one decision to the next.

    @classmethod
    def read(cls, rig: Rig, entry: Entry, truth: Truth, side: int, rate_hz: float) -> Clip:
        """It keeps two moments for each decision, so that half speed has frames to show."""
        times, images, joints, problems = [], [], [], []
        with located(f"episode {entry.id}"):
            for observation in rig.observe(entry.episode, 2 * rate_hz):
                try:
                    observation.check()
                    images.append([prepare(frame, side) for frame in observation.frames])
                except StageGuardError as error:
                    problems.append(str(error))
                    continue
                times.append(observation.stamp_ns / NS_PER_S)
                joints.append(list(observation.joints.values()))
            check_usable(len(times), problems)
        arrays = np.array(times), np.array(images), np.array(joints, np.float32)
        return cls(entry.id, truth, rig, *arrays, 1 / rate_hz)

    def path(self, speed: float = 1.0, end_s: float | None = None) -> Times:
        """The clip's time at each decision, when it is played at `speed`."""
        end_s = self.times_s[-1] if end_s is None else end_s
        return np.arange(self.times_s[0], end_s + 1e-6, speed * self.step_s)

    def held(self, path: Times, duration_s: float) -> Times:
        """`path`, and then its last moment for `duration_s`."""
        return np.pad(path, (0, round(duration_s / self.step_s)), "edge")

    def images_at(self, path: Times) -> Pixels:
        return self.images[self._nearest(path)]

    def joints_at(self, path: Times) -> Floats:
        return self.joints[self._nearest(path)]

    def play(self, path: Times) -> list[Observation]:
        return self.observations(self.images_at(path), self.joints_at(path))

    def observations(self, images: Iterable[Pixels], joints: Floats) -> list[Observation]:
        """One for each decision, on a clock that starts with the clip and runs steadily."""
        clock_s = self.times_s[0] + self.step_s * np.arange(len(joints))
        stamps = [round(time_s * NS_PER_S) for time_s in clock_s]
        return [
            Observation(
                stamp_ns,
                tuple(
                    Frame(camera, stamp_ns, partial(np.asarray, image))
                    for camera, image in zip(self.rig.cameras, views, strict=True)
                ),
                dict(zip(self.rig.joints, readings.tolist(), strict=True)),
            )
            for stamp_ns, views, readings in zip(stamps, images, joints, strict=True)
        ]

    def _nearest(self, path: Sequence[float] | Times) -> NDArray[np.intp]:
        # The allowance settles a tie the same way every time.
        return np.asarray(np.abs(self.times_s[:, None] - path + 1e-4).argmin(axis=0))

"""A labelled episode in memory, which can be played in any order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.plan.label_checks import check_duration
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import NS_PER_S, Frame, Observation, Pixels
from stageguard_ros.core.settings import RECORDED, MonitorSettings
from stageguard_ros.evaluation.cuts import as_recorded, cut_of
from stageguard_ros.recordings.dataset import Times, Timesteps
from stageguard_ros.recordings.labelled import Source
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.preprocess import prepare

_BEFORE_NEXT = 0.75  # Of a period. A later frame would be taken for the next decision.


def pixels(observation: Observation) -> Pixels:
    return np.stack([frame.load() for frame in observation.frames])


def with_images(observation: Observation, images: Iterable[tuple[str, Pixels]]) -> Observation:
    frames = (Frame(name, observation.stamp_ns, partial(np.asarray, it)) for name, it in images)
    return replace(observation, frames=tuple(frames))


def read_observations(
    rig: Rig, source: Source, side: int, rate_hz: float, stale_s: float, second_looks: bool = False
) -> list[Observation]:
    """All that a monitor would decide on, with the frames shrunk."""
    with located(f"episode {source.entry.id}"):
        rig.check(source.truth.task, source.entry.episode)
        stream = rig.observe(source.entry.episode, rate_hz, stale_s, second_looks)
        read = Timesteps.read(stream, lambda it: [(f.camera, prepare(f, side)) for f in it.frames])
        if len(read.problems) == len(read.steps):
            raise StageGuardError([*read.problems, "its streams never overlap in time"][0])
        read.signals(rig.signals_of(source.truth.task))  # Refuses one that can never be read.
        observations = [with_images(each, images or ()) for each, images in read.steps]
        labels = recorded_part(source, observations).truth.labels
        check_duration(labels, _times_s(observations)[-1], 1 / rate_hz)
    return observations


def recorded_part(source: Source, observations: Sequence[Observation]) -> Source:
    return as_recorded(source, cut_of(source.entry.episode), _times_s(observations)[-1])


def _times_s(observations: Sequence[Observation]) -> Times:
    """As the monitor counts them: where the stamps jump back, time goes on."""
    stamps_s = [observation.time_s for observation in observations]
    return np.cumsum([stamps_s[0], *np.diff(stamps_s).clip(0)])


@dataclass(frozen=True)
class Clip:
    truth: Truth
    observations: Sequence[Observation]
    settings: MonitorSettings = RECORDED

    @classmethod
    def read(cls, rig: Rig, source: Source, side: int, settings: MonitorSettings) -> Clip:
        """It keeps two observations for each decision, so that half speed has frames to show."""
        observations = read_observations(rig, source, side, 2 * settings.rate_hz, settings.stale_s)
        return cls(recorded_part(source, observations).truth, observations, settings)

    @property
    def step_s(self) -> float:
        return 1 / self.settings.rate_hz

    @cached_property
    def times_s(self) -> Times:
        return _times_s(self.observations)

    def path(self, speed: float = 1.0, end_s: float | None = None) -> Times:
        """The clip's time at each decision, when it is played at `speed`."""
        end_s = self.times_s[-1] if end_s is None else max(end_s, self.times_s[0])
        return np.arange(self.times_s[0], end_s + 1e-6, speed * self.step_s)

    def held(self, path: Times, duration_s: float) -> Times:
        """`path`, and then its last moment for `duration_s`."""
        return np.pad(path, (0, round(duration_s / self.step_s)), "edge")

    def play(self, path: Times) -> list[Observation]:
        """The latest observation at each time, on a steady clock that starts with the clip."""
        # The allowance is for a camera's jitter, and too small to reach the next observation.
        latest = (self.times_s.searchsorted(path + self.step_s / 8, "right") - 1).clip(0)
        gaps_s = np.diff(self.times_s, append=self.times_s[-1])
        played = []
        for number, (time_s, index) in enumerate(zip(path, latest, strict=True)):
            stamp_ns = round((self.times_s[0] + number * self.step_s) * NS_PER_S)
            is_old = time_s - self.times_s[index] >= self.step_s
            in_gap = is_old and gaps_s[index] > self.settings.stale_s
            shown = Observation(0, problem="no data") if in_gap else self.observations[index]
            played.append(replace(shown, stamp_ns=stamp_ns))
        return played

    def with_second_looks(self, path: Times, speed: float) -> list[Observation]:
        """`play`, and between its moments the next frames, where a camera would have sent some."""
        played = []
        for time_s, each in zip(path, self.play(path), strict=True):
            played.append(each)
            following = int(self.times_s.searchsorted(time_s + self.step_s / 8, "right"))
            for index in range(len(self.times_s))[following : following + 2]:
                wait_s, seen = (self.times_s[index] - time_s) / speed, self.observations[index]
                if wait_s < _BEFORE_NEXT * self.step_s and not seen.problem:
                    stamp_ns = each.stamp_ns + round(wait_s * NS_PER_S)
                    played.append(replace(seen, stamp_ns=stamp_ns, is_second_look=True))
        return played

    def usable(self, speed: float = 1.0) -> tuple[Times, list[Observation]]:
        """What a baseline learns from, with the clip's time of each."""
        played = zip(path := self.path(speed), self.play(path), strict=True)
        times_s, observations = zip(*(each for each in played if not each[1].problem), strict=True)
        return np.array(times_s), list(observations)

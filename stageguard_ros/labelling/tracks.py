"""Each arm's motion, on scales that suit any robot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.arms import find_arms
from stageguard_ros.labelling.grippers import measure_openings
from stageguard_ros.labelling.signals import Series, Signals

VIEW = "view"

_SPEED_SPAN_S = 0.3


@dataclass(frozen=True)
class Track:
    """One arm in one episode.

    `pose` is scaled so that a typical movement covers 1 in a second. `opening` runs from 0 for
    closed to 1 for open, and is None without a gripper. It may be the reverse if it
    `is_assumed` to start open.
    """

    arm: str
    times_s: Series
    pose: Series
    opening: Series | None
    is_assumed: bool = False

    @cached_property
    def speed(self) -> Series:
        return _speed(self.times_s, self.pose)


def _speed(times_s: Series, pose: Series) -> Series:
    before = np.maximum(times_s.searchsorted(times_s - _SPEED_SPAN_S / 2, "right") - 1, 0)
    after = np.minimum(times_s.searchsorted(times_s + _SPEED_SPAN_S / 2), len(times_s) - 1)
    distance = np.linalg.norm(pose[after] - pose[before], axis=1)
    return np.asarray(distance / (times_s[after] - times_s[before]))


def measure_tracks(episodes: Sequence[Signals], robot: Robot) -> list[list[Track]]:
    """Each episode's tracks. The scales are shared, so an idle arm stays at rest."""
    arms, loose = find_arms(episodes, robot)
    poses = {name: [each.columns(arm.joints) for each in episodes] for name, arm in arms.items()}
    poses = poses or {VIEW: [e.view if e.view.size else e.columns([*e.joints]) for e in episodes]}
    speeds = {
        arm: np.concatenate([_speed(e.times_s, p) for e, p in zip(episodes, its, strict=True)])
        for arm, its in poses.items()
    }
    busiest = max(speeds, key=lambda arm: speeds[arm].sum())
    if not (fast := speeds[busiest]).any():
        raise StageGuardError(
            "nothing moves in these recordings; choose other topics or columns in a robot file"
        )
    typical = np.median(fast[fast > 0.1 * np.percentile(fast, 90)])

    fingers = {name: arm.fingers for name, arm in arms.items()}
    fingers[busiest] = [*fingers.get(busiest, ()), *loose]
    openings = measure_openings(episodes, {a: its for a, its in fingers.items() if its}, robot)

    def track(arm: str, number: int) -> Track:
        grip = openings.get(arm)
        moves = arm, episodes[number].times_s, poses[arm][number] / typical
        return Track(*moves, grip.episodes[number], grip.assumed) if grip else Track(*moves, None)

    return [[track(arm, number) for arm in poses] for number in range(len(episodes))]

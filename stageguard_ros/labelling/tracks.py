"""Sorts joints into arms and grippers, and puts their motion on scales that suit any robot."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.signals import Series, Signals

VIEW = "view"

_HAND = re.compile(r"gripper|finger|hand|claw|jaw|thumb|knuckle", re.IGNORECASE)
_SPEED_SPAN_S = 0.3
_IDLE_HAND = 0.25  # Of the widest stroke of any hand.
_NOISE_MARGIN = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Track:
    """One arm in one episode.

    `pose` is scaled so that a typical movement covers 1 in a second. `opening` runs from 0 for
    closed to 1 for open, and is None without a gripper.
    """

    arm: str
    times_s: Series
    pose: Series
    opening: Series | None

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
    first = episodes[0]
    named = first.given_grippers or tuple(name for name in first.joints if name in robot.grippers)
    hands = [name for name in first.joints if name in named or _HAND.search(name)]
    arms: dict[str, list[str]] = {}
    for name in (name for name in first.joints if name not in hands):
        arms.setdefault(_arm_of(name, robot), []).append(name)
    poses = {arm: [_columns(each, names) for each in episodes] for arm, names in arms.items()}
    poses = poses or {
        VIEW: [each.view if each.view.size else _columns(each, hands) for each in episodes]
    }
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

    fingers: dict[str, list[str]] = {}
    for name in named or hands:
        arm = _arm_of(name, robot)
        fingers.setdefault(arm if arm in poses else busiest, []).append(name)
    openings = _openings(episodes, fingers, robot)
    none: Sequence[Series | None] = [None] * len(episodes)
    grips = {arm: openings.get(arm, none) for arm in poses}
    return [
        [Track(arm, each.times_s, its[i] / typical, grips[arm][i]) for arm, its in poses.items()]
        for i, each in enumerate(episodes)
    ]


def _arm_of(joint: str, robot: Robot) -> str:
    if robot.arms:
        return next((arm for arm, joints in robot.arms.items() if joint in joints), "body")
    words = re.sub(r"([a-z])([A-Z])", r"\1 \2", joint).lower()
    side = re.search(r"(?<![a-z])(left|right|l|r)(?![a-z])", words)
    return {"l": "left arm", "r": "right arm"}[side[1][0]] if side else "arm"


def _columns(signals: Signals, names: Sequence[str]) -> Series:
    return np.stack([signals.joints[name] for name in names], axis=1)


def _openings(
    episodes: Sequence[Signals], fingers: dict[str, list[str]], robot: Robot
) -> dict[str, list[Series]]:
    openings, guessed = {}, {}
    for arm, names in fingers.items():
        columns = [_columns(each, names) for each in episodes]
        if all(name in robot.grippers for name in names):
            openings[arm] = [each.mean(axis=1) for each in columns]
        else:
            guessed[arm] = _main_stroke(columns)
    widest = max((np.ptp(np.concatenate(each)) for each in guessed.values()), default=0.0)
    for arm, strokes in guessed.items():
        values = np.concatenate(strokes)
        noise = _NOISE_MARGIN * np.percentile(np.abs(np.diff(values)), 25)
        if np.ptp(values) > max(_IDLE_HAND * widest, noise):
            openings[arm] = [(each - values.min()) / np.ptp(values) for each in strokes]
            _log.info("Gripper of the %s, taken to start open: %s", arm, listing(fingers[arm]))
    return openings


def _main_stroke(columns: Sequence[Series]) -> list[Series]:
    """A hand's joints as one number, signed to be lower in mid-episode than at the start."""
    every = np.concatenate(columns)
    axis = np.linalg.svd(every - every.mean(axis=0), full_matrices=False)[2][0]
    strokes = [each @ axis for each in columns]
    shift = sum(np.array_split(each, min(3, len(each)))[1].mean() - each[0] for each in strokes)
    return [-each if shift > 0 else each for each in strokes]

"""How far each gripper is open, from joints of any unit and sign."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stageguard_ros.core.errors import listing
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.signals import Series, Signals

_IDLE_HAND = 0.25  # Of the widest stroke of any hand.
_NOISE_MARGIN = 20
# Shares of a gripper's range.
_STROKE = 0.25
_AT_THE_END, _SHORT_OF_THE_END = 0.08, 0.15

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Openings:
    """For each episode, from 0 for closed to 1 for open. If `assumed`, it may be the reverse."""

    episodes: Sequence[Series]
    assumed: bool = False


def measure_openings(
    episodes: Sequence[Signals], fingers: Mapping[str, Sequence[str]], robot: Robot
) -> dict[str, Openings]:
    """Of the arms whose gripper is used."""
    openings, strokes = {}, {}
    for arm, names in fingers.items():
        if known := [name for name in names if name in robot.grippers]:
            openings[arm] = Openings([each.columns(known).mean(axis=1) for each in episodes])
        else:
            strokes[arm] = _main_stroke([each.columns(names) for each in episodes])
    widest = max((np.ptp(np.concatenate(each)) for each in strokes.values()), default=0.0)
    for arm, its in strokes.items():
        values, is_given = np.concatenate(its), fingers[arm][0] in episodes[0].given_grippers
        noise = _NOISE_MARGIN * np.percentile(np.abs(np.diff(values)), 25)
        if np.ptp(values) > max(0 if is_given else _IDLE_HAND * widest, noise):
            scaled = [(each - values.min()) / np.ptp(values) for each in its]
            openings[arm], how = _right_way_round(scaled, episodes, fingers[arm])
            _log.info("Gripper of the %s, %s: %s", arm, how, listing(fingers[arm]))
    return openings


def _main_stroke(columns: Sequence[Series]) -> list[Series]:
    """A hand's joints as one number, signed to start high."""
    every = np.concatenate(columns)
    axis = np.linalg.svd(every - every.mean(axis=0), full_matrices=False)[2][0]
    strokes = [each @ axis for each in columns]
    low, high = (values := every @ axis).min(), values.max()
    shift = (low + high) / 2 - np.mean([each[0] for each in strokes])
    if abs(shift) < _STROKE * (high - low):  # It starts half open, and is shut in mid-episode.
        shift = sum(np.array_split(s, min(3, len(s)))[1].mean() - s[0] for s in strokes)
    return [-each if shift > 0 else each for each in strokes]


def _right_way_round(
    openings: Sequence[Series], episodes: Sequence[Signals], fingers: Sequence[str]
) -> tuple[Openings, str]:
    """And how that is known. The `openings` take the gripper to start open.

    An object stops a gripper short of shut, while nothing stops it short of open. A hand that is
    opened by turns more and less belies that, so the open end must also have the larger readings.
    """
    reverse = [1 - each for each in openings]
    if said := [start for name in fingers if (start := episodes[0].gripper_starts.get(name))]:
        return Openings(openings if said[0] == "open" else reverse), f"given as starting {said[0]}"
    widths = np.concatenate([np.abs(each.columns(fingers)).sum(axis=1) for each in episodes])
    is_width = np.cov(widths, np.concatenate(openings))[0, 1] > 0
    if _stops_on_objects(likely := openings if is_width else reverse):
        start = "open" if is_width else "closed"
        return Openings(likely), f"seen to start {start}, from where it stops on objects"
    return Openings(openings, assumed=True), "taken to start open"


def _stops_on_objects(openings: Sequence[Series]) -> bool:
    """Whether it always opens fully, but does not always close fully."""
    peaks, valleys = [], []
    for each in openings:
        levels = each[turning_points(each)]
        steps = np.diff(levels)
        peaks += [*levels[1:-1][steps[:-1] > 0]]  # The recording may end in mid-stroke.
        valleys += [*levels[1:][steps < 0]]
    always_opens = bool(peaks) and min(peaks) > 1 - _AT_THE_END
    return always_opens and max(valleys, default=0.0) > _SHORT_OF_THE_END


def turning_points(opening: Series) -> list[int]:
    """The extremes between which a gripper closes and opens."""
    extremes, low, high, direction = [], 0, 0, 0
    for index, value in enumerate(opening):
        low = index if value < opening[low] else low
        high = index if value > opening[high] else high
        if direction <= 0 and value - opening[low] > _STROKE:
            extremes.append(low)
            direction, high = 1, index
        elif direction >= 0 and opening[high] - value > _STROKE:
            extremes.append(high)
            direction, low = -1, index
    return [*extremes, high if direction > 0 else low]

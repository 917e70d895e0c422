"""The moments in an episode at which a stage could end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stageguard_ros.labelling.tracks import Track
from stageguard_ros.labelling.units import Action, Unit, cut

GRASP, RELEASE, PAUSE, TURN, GUESS = "grasp", "release", "pause", "turn", "guess"

# A grasp or release shows only once the arm has left the spot: by this many seconds of travel.
_CLEARANCE = 0.5
_CARRY = 3.0  # Seconds of travel with the gripper closed that make a grasp a sure one.
_LONG_PAUSE_S = 1.5


@dataclass(frozen=True)
class Boundary:
    """`strength` runs from 0 to 1. `share` is the part of the episode's travel that lies before."""

    kind: str
    time_s: float
    strength: float
    share: float


def find_boundaries(tracks: Sequence[Track], guesses: int) -> list[Boundary]:
    """In order of time. Evenly spread guesses see to it that there are always enough."""
    times = tracks[0].times_s
    speed = np.sum([track.speed for track in tracks], axis=0)
    travel = np.cumsum((speed + 1e-3) * np.gradient(times))
    shares = (travel - travel[0]) / (travel[-1] - travel[0])
    found = [each for track in tracks for each in _of_track(track)]
    found += [(GUESS, t, 0.0) for t in np.interp(np.linspace(0, 1, guesses + 1)[1:], shares, times)]
    return [
        Boundary(kind, float(time_s), strength, float(np.interp(time_s, times, shares)))
        for kind, time_s, strength in sorted(found, key=lambda each: each[1])
    ]


def _of_track(track: Track) -> Iterator[tuple[str, float, float]]:
    units = cut(track)
    strokes = [unit for unit in units if unit.action in (Action.CLOSE, Action.OPEN)]
    marks = [0.0, *(unit.start_s for unit in strokes), float(track.times_s[-1])]
    for number, unit in enumerate(strokes, start=1):
        grasps = unit.action is Action.CLOSE
        held = marks[number : number + 2] if grasps else marks[number - 1 : number + 1]
        carried = _distances(track, *held)[1].max()
        # An opening with no grasp before it makes ready for one, and releases nothing.
        strength = min(1.0, carried / _CARRY) if grasps or number > 1 else 0.0
        yield GRASP if grasps else RELEASE, _cleared_s(track, unit, marks[number + 1]), strength
    if units[-1].action is Action.MOVE:
        yield PAUSE, units[-1].end_s, 1.0
    for before, unit in pairwise(units):
        if before.action is not Action.MOVE:
            continue
        if unit is units[-1] and unit.action is Action.REST:
            yield PAUSE, unit.start_s, 1.0
        elif unit.action is Action.REST:
            yield PAUSE, unit.start_s, min(1.0, (unit.end_s - unit.start_s) / _LONG_PAUSE_S)
        else:  # It turns, or has arrived where the gripper acts.
            yield TURN if unit.action is Action.MOVE else PAUSE, unit.start_s, 0.5


def _distances(track: Track, start_s: float, end_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The times in a stretch, and how far the arm is at each from where it was at the first."""
    rows = (track.times_s >= start_s) & (track.times_s <= max(end_s, track.times_s[0]))
    return track.times_s[rows], np.linalg.norm(track.pose[rows] - track.pose[rows][0], axis=1)


def _cleared_s(track: Track, stroke: Unit, next_stroke_s: float) -> float:
    times, distances = _distances(track, stroke.end_s, next_stroke_s)
    return float(times[np.argmax(distances >= _CLEARANCE)])

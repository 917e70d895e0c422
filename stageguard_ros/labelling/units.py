"""Cuts a whole track into local process units (LPUs).

The monitor's own `UnitCutter` must decide as the data arrives. This one can look ahead.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import groupby, pairwise

import numpy as np

from stageguard_ros.labelling.grippers import turning_points
from stageguard_ros.labelling.signals import Series
from stageguard_ros.labelling.tracks import Track

_MOVING_SPEED = 0.25  # Of the typical speed.
_SHORTEST_S = 0.35
_SHORTEST_LEG = 0.4  # Seconds of travel, on either side of a turn.
_STROKE_EDGE = 0.15  # The share of a stroke that is creep, at either end.


class Action(str, Enum):
    REST = "rest"
    MOVE = "move"
    CLOSE = "close"
    OPEN = "open"


@dataclass(frozen=True)
class Unit:
    """`closed` is the gripper's state at the unit's end, or None without a gripper."""

    arm: str
    action: Action
    start_s: float
    end_s: float
    closed: bool | None


def cut(track: Track) -> list[Unit]:
    """Units that cover the track without a gap. Two moves in a row have a turn between them."""
    times = track.times_s
    moving = (track.speed[:-1] + track.speed[1:]) / 2 > _MOVING_SPEED
    steps = [Action.MOVE if each else Action.REST for each in moving]
    closed = None
    if track.opening is not None:
        strokes = list(_strokes(track.opening))
        for action, start, end in strokes:
            steps[start:end] = [action] * (end - start)
        closed = bool(track.opening[0] < 0.5) and not (strokes and strokes[0][0] is Action.CLOSE)
    units = []
    for action, start, end in _runs(steps, times):
        if action in (Action.CLOSE, Action.OPEN):
            closed = action is Action.CLOSE
        marks = [start, *(_turns(track.pose, start, end) if action is Action.MOVE else ()), end]
        for a, b in pairwise(marks):
            units.append(Unit(track.arm, action, float(times[a]), float(times[b]), closed))
    return units


def _runs(steps: list[Action], times_s: Series) -> list[tuple[Action, int, int]]:
    """Stretches of one action. A brief move or rest joins a move or rest beside it."""
    runs: list[tuple[Action, int, int]] = []
    end = 0
    for action, group in groupby(steps):
        start, end = end, end + len(list(group))
        brief = times_s[end] - times_s[start] < _SHORTEST_S
        joins = runs and {action, runs[-1][0]} <= {Action.MOVE, Action.REST}
        if joins and (brief or action is runs[-1][0]):
            action, start, _ = runs.pop()
        elif joins and times_s[start] - times_s[runs[-1][1]] < _SHORTEST_S:
            start = runs.pop()[1]
        runs.append((action, start, end))
    return runs


def _strokes(opening: Series) -> Iterator[tuple[Action, int, int]]:
    """Each closing and opening, from one extreme to the next, less the creep at its ends."""
    for a, b in pairwise(turning_points(opening)):
        share = (opening[a : b + 1] - opening[a]) / (opening[b] - opening[a])
        end = int(np.argmax(share >= 1 - _STROKE_EDGE))
        start = int(np.flatnonzero(share[:end] <= _STROKE_EDGE)[-1])
        yield Action.OPEN if opening[b] > opening[a] else Action.CLOSE, a + start, a + end


def _turns(pose: Series, start: int, end: int) -> list[int]:
    """Where the path bends by more than a right angle, the widest detour first."""
    out, back = pose[start:end] - pose[start], pose[end] - pose[start:end]
    legs = np.linalg.norm([out, back], axis=2)
    sharp = ((out * back).sum(axis=1) < 0) & (legs.min(axis=0) > _SHORTEST_LEG)
    if not sharp.any():
        return []
    turn = start + int(np.argmax(legs.sum(axis=0) * sharp))
    return [*_turns(pose, start, turn), turn, *_turns(pose, turn, end)]

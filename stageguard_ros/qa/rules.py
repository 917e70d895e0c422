"""The rule that answers each family's question. docs/questions.md states them in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from stageguard_ros.core.plan.labels import Outcome
from stageguard_ros.labelling.units import Action
from stageguard_ros.qa.timeline import Primitive, Stretch, Timeline

NEAR_A_BOUNDARY = "near a boundary"
NO_DIRECTION = "no dominant direction"
TOO_ALIKE = "frames too alike"
UNCLEAR_MOTION = "neither clearly moving nor still"
UNCLEAR_CONTACT = "closed in an attempt that failed"

LAGS_S = (0.8, 0.4, 0.0)  # Of a question that shows three frames in order.
DIRECTIONS = ("forward", "backward", "left", "right", "up", "down")

_EVERY_S = 0.2
_MARGIN_S = 0.15
_HANDLING_S = 0.5  # Around a stroke of the gripper.
_MOVING, _STILL = 0.4, 0.2  # Mean speeds, as shares of the typical one.
_ARMS_SPAN_S = 0.4
_LEAST_TRAVEL_M = 0.03
_DOMINANCE = 2.0
_LEAST_CHANGE = 1.0  # Grey levels, averaged over a coarse view.
_SHORTEST_UNIT_S = 1.5
_ORDER_GAP_S = 1.0


@dataclass(frozen=True)
class Case:
    """The frames to show and the answer. `about` is what the question says besides."""

    times_s: Sequence[float]
    answer: str
    about: str = ""


Cases = Iterator[Case | str]  # Text is the reason why an ambiguous case was dropped.


def _times(timeline: Timeline, history_s: float = 0.0) -> list[float]:
    return [*np.arange(timeline.times_s[0] + history_s, timeline.times_s[-1], _EVERY_S).tolist()]


def _recent(time_s: float) -> list[float]:
    return [time_s - lag_s for lag_s in LAGS_S]


def _strokes(timeline: Timeline) -> list[tuple[Primitive, float, float]]:
    strokes = (s for s in timeline.stretches if s.primitive in (Primitive.GRASP, Primitive.RELEASE))
    return [(s.primitive, s.start_s - _HANDLING_S, s.end_s + _HANDLING_S) for s in strokes]


def _is_closed(timeline: Timeline, time_s: float) -> bool:
    return bool(next(unit for unit in timeline.units if unit.end_s >= time_s).closed)


def phase(timeline: Timeline) -> Cases:
    strokes = _strokes(timeline)
    for time_s in _times(timeline):
        within = [kind for kind, start_s, end_s in strokes if start_s <= time_s <= end_s]
        if len(within) > 1 or any(abs(time_s - t) < _MARGIN_S for _, *ts in strokes for t in ts):
            yield NEAR_A_BOUNDARY
        elif within:
            yield Case([time_s], "grasping" if within[0] is Primitive.GRASP else "releasing")
        else:
            is_closed = _is_closed(timeline, time_s)
            yield Case([time_s], "transporting" if is_closed else "moving freely")


def contact(timeline: Timeline) -> Cases:
    strokes = _strokes(timeline)
    labels = timeline.truth.labels if timeline.truth else []
    failed = [label for label in labels if label.outcome is Outcome.FAILED]
    for time_s in _times(timeline):
        if any(start_s <= time_s <= end_s for _, start_s, end_s in strokes):
            yield NEAR_A_BOUNDARY
        elif not _is_closed(timeline, time_s):
            yield Case([time_s], "no")
        elif any(label.start_s <= time_s <= label.end_s + _HANDLING_S for label in failed):
            yield UNCLEAR_CONTACT
        else:
            yield Case([time_s], "yes")


def direction(timeline: Timeline) -> Cases:
    assert timeline.hand is not None
    for time_s in _times(timeline, LAGS_S[0]):
        path = timeline.hand[timeline.between(time_s - LAGS_S[0], time_s)]
        shift = path[-1] - path[0]
        _, second, axis = np.argsort(np.abs(shift))
        if abs(shift[axis]) < max(_LEAST_TRAVEL_M, _DOMINANCE * abs(shift[second])):
            yield NO_DIRECTION
        else:
            yield Case(_recent(time_s), DIRECTIONS[2 * axis + int(shift[axis] < 0)])


def _moves(speed: np.ndarray) -> bool | None:
    return True if speed.mean() > _MOVING else False if speed.mean() < _STILL else None


def cooperation(timeline: Timeline) -> Cases:
    """Over a short span, since two arms seldom keep to one pattern for long."""
    arms = sorted(timeline.tracks, key=lambda track: -track.speed.sum())[:2]
    for time_s in _times(timeline, _ARMS_SPAN_S):
        shown_s = [time_s - _ARMS_SPAN_S, time_s - _ARMS_SPAN_S / 2, time_s]
        moving = [_moves(arm.speed[timeline.between(shown_s[0], time_s)]) for arm in arms]
        if None in moving:
            yield UNCLEAR_MOTION
        elif moving[0] == moving[1]:
            yield Case(shown_s, "both move" if moving[0] else "neither moves")
        else:
            yield Case(shown_s, f"only the {arms[moving.index(True)].arm} moves")


def part_of_primitive(timeline: Timeline) -> Cases:
    for unit in timeline.units:
        length_s = unit.end_s - unit.start_s
        if unit.action is not Action.MOVE or length_s < _SHORTEST_UNIT_S:
            continue
        first_s = max(unit.start_s, timeline.times_s[0] + LAGS_S[0])
        for time_s in np.arange(first_s, unit.end_s, _EVERY_S):
            third, rest = divmod(3 * (time_s - unit.start_s) / length_s, 1)
            if min(rest, 1 - rest) * length_s / 3 < _MARGIN_S:
                yield NEAR_A_BOUNDARY
            else:
                yield Case(_recent(time_s), ("early", "middle", "late")[int(third)])


def motion(timeline: Timeline) -> Cases:
    speed = np.max([track.speed for track in timeline.tracks], axis=0)
    for time_s in _times(timeline, LAGS_S[0]):
        moving = _moves(speed[timeline.between(time_s - LAGS_S[0], time_s)])
        answer = "moving" if moving else "still"
        yield UNCLEAR_MOTION if moving is None else Case(_recent(time_s), answer)


def outcome(timeline: Timeline) -> Cases:
    assert timeline.truth
    task = timeline.truth.task
    for label in (each for each in timeline.truth.labels if each.outcome is not Outcome.UNDONE):
        if label.end_s - label.start_s < _SHORTEST_UNIT_S:
            yield TOO_ALIKE
            continue
        answer = "it succeeds" if label.outcome is Outcome.DONE else "it fails"
        for last in (0.7, 0.85):
            times_s = np.interp([0, last / 2, last], [0, 1], [label.start_s, label.end_s]).tolist()
            yield Case(times_s, answer, task.leaves[task.index(label.stage)].instruction)


def _shuffled(
    timeline: Timeline, count: int, rng: np.random.Generator
) -> Iterator[tuple[list[float], list[int]] | None]:
    """Frames out of order, and where in the showing the earliest, the next and so on stand."""
    for time_s in _times(timeline, (count - 1) * _ORDER_GAP_S)[::2]:
        times_s = rng.permutation(time_s - _ORDER_GAP_S * np.arange(count))
        views = [timeline.views[timeline.moment(each)] for each in times_s]
        differ = all(np.abs(a - b).mean() >= _LEAST_CHANGE for a, b in combinations(views, 2))
        yield (times_s.tolist(), (np.argsort(times_s) + 1).tolist()) if differ else None


def order(timeline: Timeline, rng: np.random.Generator) -> Cases:
    for each in _shuffled(timeline, 3, rng):
        yield Case(each[0], ", ".join(map(str, each[1]))) if each else TOO_ALIKE


def earlier(timeline: Timeline, rng: np.random.Generator) -> Cases:
    for each in _shuffled(timeline, 2, rng):
        yield Case(each[0], f"image {each[1][0]}") if each else TOO_ALIKE


def _within(timeline: Timeline, stretch: Stretch, answer: Primitive) -> Cases:
    """A case at each time in a stretch but its ends. A brief one gives its middle."""
    start_s, end_s = stretch.start_s, stretch.end_s
    margin_s = min(_MARGIN_S, 0.4 * (end_s - start_s))
    for time_s in timeline.times_s[timeline.between(start_s, end_s)].tolist():
        if time_s >= timeline.times_s[0] + LAGS_S[0]:
            is_clear = start_s + margin_s <= time_s <= end_s - margin_s
            yield Case(_recent(time_s), answer.value) if is_clear else NEAR_A_BOUNDARY


def primitive(timeline: Timeline) -> Cases:
    for each in timeline.stretches:
        yield from _within(timeline, each, each.primitive)


def next_primitive(timeline: Timeline) -> Cases:
    for now, after in pairwise(timeline.chain):
        yield from _within(timeline, now, after.primitive)


def masked_primitive(timeline: Timeline) -> Cases:
    for (before, masked), (_, after) in pairwise(pairwise(timeline.chain)):
        times_s = [(each.start_s + each.end_s) / 2 for each in (before, after)]
        about = f"{before.primitive.value}, ?, {after.primitive.value}"
        yield Case(times_s, masked.primitive.value, about)

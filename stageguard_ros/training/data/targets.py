"""What the student should answer at each frame of a demonstration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.handling import handled_since, picks
from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.samples import Floats
from stageguard_ros.training.data.demonstrations import Demonstration, step_lengths

UNASKED_WEIGHT = 0.3
JUST_DONE_S = 1.2  # A wrist camera sees an end state up close only as it leaves it.

_LEAD_S = 0.06  # So that the student is sure by the time of the label, and not a frame later.
_FAILING_S = 2.5  # Around the end of a failed attempt, or a stage coming undone.
_FAILING_CHANCE = 5.0  # Failures are few, and they are what a false done is made of.
_NEAR_S = 1.5  # Frames this close to a transition are drawn more often.
_NEAR_CHANCE = 3.0
_JUST_DONE_CHANCE = 2.0
_FAR_PROGRESS = 0.5  # From afar, a wrist camera may see an object right where it would hold it.
_LOWERING_S = 1.2
_LET_GO_S = 0.6  # Later, a wrist camera sees an empty hand over a table, as it did before the pick.


@dataclass(frozen=True)
class Targets:
    """For each frame of a demonstration and each stage.

    Unknown progress is NaN, and what is not taught has no `weight`. `chance` is how often a frame
    is drawn. A pick is `in_hand` until shortly before its object is put down.
    """

    done: Floats
    progress: Floats
    to_transition_s: Floats
    weight: Floats
    cursors: list[Cursor]
    chance: Floats
    in_hand: NDArray[np.bool_]


def frame_targets(demonstration: Demonstration, poses: Floats) -> Targets:
    truth, times = demonstration.truth, demonstration.times_s
    travel = np.cumsum(step_lengths(poses) + 1e-4)
    shape = (len(times), len(truth.task.leaves))
    done, progress, to_transition_s = (np.zeros(shape, np.float32) for _ in range(3))
    for column, stage in enumerate(truth.task.leaves):
        to_transition_s[:, column] = time_to_transition_s(truth, stage.name, times)
        for row, time_s in enumerate(times):
            progress[row, column] = truth.is_done(stage.name, time_s)
            done[row, column] = progress[row, column] or truth.is_done(stage.name, time_s + _LEAD_S)
            attempt = truth.attempt(stage.name, time_s)
            if attempt and attempt.outcome is Outcome.FAILED:
                progress[row, column] = np.nan
            elif attempt:
                start, end = np.interp([attempt.start_s, attempt.end_s], times, travel)
                progress[row, column] = (travel[row] - start) / max(end - start, 1e-6)
    cursors = [truth.cursor(time_s) for time_s in times]
    taught = np.array([truth.teachable(time_s) for time_s in times])
    if demonstration.unsure is not None:
        taught &= ~demonstration.unsure
    weight = np.array([stage_weights(cursor) for cursor in cursors]) * taught
    ends_s = [label.end_s for label in truth.labels if label.outcome is not Outcome.DONE]
    is_failing = np.abs(times[:, None] - ends_s).min(axis=1, initial=np.inf) < _FAILING_S
    is_near = to_transition_s.min(axis=1) < _NEAR_S
    chance = np.select([is_failing, is_near], [_FAILING_CHANCE, _NEAR_CHANCE], 1.0)
    wrists_alone = not demonstration.fixed_cameras.any()
    if wrists_alone:
        chance[((done > 0) & (to_transition_s < JUST_DONE_S)).any(axis=1)] *= _JUST_DONE_CHANCE
        is_far = (progress > 0) & (progress < _FAR_PROGRESS)
        chance = np.maximum(chance, _NEAR_CHANCE * is_far[:, picks(truth.task)].any(axis=1))
    in_hand, aloft = np.zeros(shape, bool), (done == 0) & (to_transition_s > _LOWERING_S)
    for place, pick in enumerate(handled_since(truth.task)):
        in_hand[:, pick] |= (done[:, pick] > 0) & aloft[:, place]
        if wrists_alone and pick != place:
            weight[(done[:, place] > 0) & (to_transition_s[:, place] > _LET_GO_S), pick] = 0
    return Targets(done, progress, to_transition_s, weight, cursors, chance, in_hand)


def time_to_transition_s(truth: Truth, stage: str, times_s: NDArray[np.float64]) -> Floats:
    changes_s = [change.time_s for change in truth.transitions if change.stage == stage]
    return np.asarray(np.abs(times_s[:, None] - changes_s).min(axis=1, initial=np.inf))


def stage_weights(cursor: Cursor) -> Floats:
    """Full for the stages that the tracker asks about at `cursor`, or would if it lagged."""
    weights = np.full(len(cursor.task.leaves), UNASKED_WEIGHT, np.float32)
    recent = (i for i in cursor.done if len(cursor.task.precedence.after[i] & cursor.done) < 2)
    weights[[*cursor.holding, *recent, *cursor.open]] = 1
    return weights

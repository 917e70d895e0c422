"""Training examples, made by replaying demonstrations through the monitor's own window.

Ten demonstrations offer three shortcuts, and each has a counter here.

- The clock: replays vary in speed and hold pauses, and progress is measured in travel.
- The joints: some examples take their joints from another moment, and the video decides.
- The direction of time: some replays turn back, and the label follows the frame.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.core.labels import Outcome
from stageguard_ros.core.lpu import LpuWindow
from stageguard_ros.core.samples import Floats
from stageguard_ros.learning.demonstrations import Demonstration
from stageguard_ros.learning.model import QUESTIONS

_REPLAYS = 8
_STEP_S = 0.2
_PAUSE_CHANCE = 0.02
_REWINDS = 0.125
_FOREIGN_JOINTS = 0.15
_JOINT_NOISE = 0.15
_NEAR_S = 1.5  # Examples this close to a transition are drawn more often.
_NEAR_WEIGHT = 3.0
_AMBIGUOUS_S = 0.8  # This close to a transition, the video alone cannot settle the label.
_UNASKED_WEIGHT = 0.3
_GRACE_S = 1.5  # A released stage must go on holding while the monitor confirms the release.


@dataclass(frozen=True)
class Batch:
    """`patches` is [window, slot, camera, patch, feature]; targets are [window, question]."""

    patches: NDArray[np.float16]
    joints: Floats
    asks: Floats
    done: Floats
    done_weight: Floats
    progress: Floats
    progress_weight: Floats


@dataclass(frozen=True)
class _Targets:
    """For each frame of a demonstration and each stage. Unknown progress is NaN."""

    done: Floats
    progress: Floats
    to_transition_s: Floats
    released: NDArray[np.bool_]
    position: list[int]


@dataclass(frozen=True)
class _Example:
    demonstration: int
    frames: tuple[int, ...]
    joints: Floats
    rewound: bool


class Examples:
    def __init__(
        self, demonstrations: Sequence[Demonstration], spec: InputSpec, rng: np.random.Generator
    ) -> None:
        self._demonstrations = demonstrations
        self._spec = spec
        self._rng = rng
        self._task = demonstrations[0].truth.task
        poses = [demonstration.poses(spec) for demonstration in demonstrations]
        self._targets = [_targets(d, p) for d, p in zip(demonstrations, poses, strict=True)]
        self._examples = [
            example
            for index, pose in enumerate(poses)
            for replay in range(_REPLAYS)
            for example in self._replay(index, pose, rewinds=replay < _REWINDS * _REPLAYS)
        ]
        near = [
            self._targets[e.demonstration].to_transition_s[e.frames[-1]].min() < _NEAR_S
            for e in self._examples
        ]
        weights = np.where(near, _NEAR_WEIGHT, 1.0)
        self._chances = weights / weights.sum()

    def batch(self, size: int) -> Batch:
        picks = self._rng.choice(len(self._examples), size=(size, 2), p=self._chances)
        rows = [self._row(self._examples[own], self._examples[other]) for own, other in picks]
        return Batch(*(np.stack(column) for column in zip(*rows, strict=True)))

    def _replay(self, index: int, poses: Floats, rewinds: bool) -> Iterator[_Example]:
        demonstration, rng = self._demonstrations[index], self._rng
        times = demonstration.times_s
        window: LpuWindow[int] = LpuWindow(self._spec)
        stride_s = _STEP_S * 2 ** rng.uniform(-1, 1)
        path = np.arange(times[0] + rng.uniform(0, stride_s), times[-1], stride_s)
        turn = len(path)
        if rewinds:
            path = np.concatenate([path, path[::-1]])
        clock_s = 0.0
        for step, time_s in enumerate(path):
            frame = int(np.abs(times - time_s).argmin())
            for _ in range(6 if rng.random() < _PAUSE_CHANCE else 1):
                clock_s += _STEP_S
                view = window.push(clock_s, poses[frame], demonstration.joints[frame], frame)
                yield _Example(index, view.frames, view.joints, rewound=step >= turn)

    def _row(self, example: _Example, other: _Example) -> tuple[np.ndarray, ...]:
        rng, frame = self._rng, example.frames[-1]
        patches = self._demonstrations[example.demonstration].patches
        targets = self._targets[example.demonstration]
        foreign = bool(self._spec.joints) and rng.random() < _FOREIGN_JOINTS
        joints = (other if foreign else example).joints
        joints = joints + rng.normal(0, _JOINT_NOISE, joints.shape).astype(np.float32)

        asks, weight = self._choose_questions(targets.position[frame])
        weight = weight * ~targets.released[frame, asks]
        if foreign or example.rewound:
            weight = weight * (targets.to_transition_s[frame, asks] > _AMBIGUOUS_S)
        progress = targets.progress[frame, asks]
        views = rng.integers(patches.shape[1], size=len(example.frames))
        numbers = (
            joints,
            asks,
            targets.done[frame, asks],
            weight,
            np.nan_to_num(progress),
            weight * np.isfinite(progress),
        )
        return patches[list(example.frames), views], *(n.astype(np.float32) for n in numbers)

    def _choose_questions(self, position: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Stages that the tracker asks about here or would if it lagged, then others at random."""
        count = len(self._task.leaves)
        asked = np.zeros(count, bool)
        asked[[*self._task.holding(position), *range(max(0, position - 2), position)]] = True
        asked[position : position + 1] = True
        order = self._rng.random(count) - 0.5 * asked
        order[position : position + 1] = -1
        asks = np.argsort(order)[:QUESTIONS]
        return asks, np.where(asked[asks], 1.0, _UNASKED_WEIGHT)


def _targets(demonstration: Demonstration, poses: Floats) -> _Targets:
    truth, times = demonstration.truth, demonstration.times_s
    steps = np.linalg.norm(np.diff(poses, axis=0, prepend=poses[:1]), axis=1)
    travel = np.cumsum(steps + 1e-4)
    shape = (len(times), len(truth.task.leaves))
    done, progress, to_transition_s = (np.zeros(shape, np.float32) for _ in range(3))
    for column, stage in enumerate(truth.task.leaves):
        changes = [c.time_s for c in truth.transitions if c.stage == stage.name]
        to_transition_s[:, column] = np.abs(times[:, None] - changes).min(axis=1, initial=np.inf)
        for row, time_s in enumerate(times):
            done[row, column] = progress[row, column] = truth.is_done(stage.name, time_s)
            attempt = truth.attempt(stage.name, time_s)
            if attempt and attempt.outcome is Outcome.FAILED:
                progress[row, column] = np.nan
            elif attempt:
                start, end = np.interp([attempt.start_s, attempt.end_s], times, travel)
                progress[row, column] = (travel[row] - start) / max(end - start, 1e-6)
    positions = [truth.position(time_s) for time_s in times]
    released = np.zeros(shape, bool)
    for row, time_s in enumerate(times):
        # Nothing shows that an object was once picked, so to teach it would teach the scenery.
        position = min(positions[row], truth.position(time_s - _GRACE_S))
        released[row, : min(position, shape[1] - 1)] = True
        released[row, list(truth.task.holding(position))] = False
    return _Targets(done, progress, to_transition_s, released, positions)

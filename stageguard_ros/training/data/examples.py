"""Training examples, made by replaying demonstrations through the monitor's own window.

Ten demonstrations offer four shortcuts, and each has a counter here.

- The clock: replays vary in speed and hold pauses, and progress is measured in travel.
- The joints: some examples take their joints from another moment, and the video decides.
- The direction of time: some replays turn back, and the label follows the frame.
- Ignoring the instruction: each example is also asked about something that the robot is not doing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import LpuWindow
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.samples import Floats
from stageguard_ros.core.settings import RECORDED
from stageguard_ros.training.data.counterfactuals import DONE, KEPT, UNDONE, relabel
from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.explanation_targets import ExplanationTarget, ExplanationTargets
from stageguard_ros.training.data.frames import Frames, instructions_of
from stageguard_ros.training.data.negative_instructions import negative_instructions
from stageguard_ros.training.data.targets import UNASKED_WEIGHT, frame_targets, stage_weights
from stageguard_ros.training.model.student import QUESTIONS

_REPLAYS = 8
_STEP_S = 1 / RECORDED.rate_hz
_PAUSE_CHANCE = 0.02
_REWINDS = 0.125
_FOREIGN_JOINTS = 0.15
_LET_GO = 0.3  # The share of windows with an object in hand whose gripper is opened.
_OPEN, _WIDER = 0.9, 0.1
# Frames that are a little early or late leave the exact moment to the joints, which show it better.
_SLIPPED, _SLIP_MOMENTS = 0.7, 4
_JOINT_NOISE = 0.15
_AMBIGUOUS_S = 0.8  # This close to a transition, the video alone cannot settle the label.
_NEGATIVES = 2  # In each batch.
_EXPLAINED = 0.125  # The share of a batch that also learns words.
_EXPLANATION_NEAR_S = 0.15

NO_WORD = -100


@dataclass(frozen=True)
class Batch:
    """`patches` is [window, slot, camera, patch, feature]; targets are [window, question].

    `asks` numbers the `instructions`. The first windows explain their first question:
    `words` in the student's vocabulary, which are `tokens` in the base model's.
    """

    instructions: list[str]
    words: NDArray[np.int64]
    tokens: NDArray[np.int64]
    asks: Floats
    patches: NDArray[np.float16]
    joints: Floats
    done: Floats
    done_weight: Floats
    progress: Floats
    progress_weight: Floats


@dataclass(frozen=True)
class _Example:
    demonstration: int
    frames: tuple[int, ...]
    joints: Floats
    rewound: bool


@dataclass(frozen=True)
class _Window:
    """An example as it is shown, and the `effects` of that on each stage's label."""

    patches: NDArray[np.float16]
    joints: Floats
    effects: NDArray[np.uint8]
    is_mixed: bool


class Examples:
    def __init__(
        self,
        demonstrations: Sequence[Demonstration],
        spec: InputSpec,
        explanations: ExplanationTargets,
        seed: int,
    ) -> None:
        self._demonstrations = demonstrations
        self._spec = spec
        self._vocabulary = np.array(explanations.vocabulary, np.int64)
        self._rng = np.random.default_rng(seed)
        tasks = dict.fromkeys(demonstration.truth.task for demonstration in demonstrations)
        self.instructions = instructions_of(demonstrations)
        self._negatives = negative_instructions(self.instructions)
        self._questions = min(QUESTIONS, max(len(task.leaves) for task in tasks)) + 1
        poses = [demonstration.poses(spec) for demonstration in demonstrations]
        self._targets = [frame_targets(d, p) for d, p in zip(demonstrations, poses, strict=True)]
        replays = [
            [e for n in range(_REPLAYS) for e in self._replay(index, pose, n < _REWINDS * _REPLAYS)]
            for index, pose in enumerate(poses)
        ]
        self._examples = [example for its in replays for example in its]
        shown = [(c, self._showing(c, replays[c.demonstration])) for c in explanations.items]
        self._explained = [(explanation, examples) for explanation, examples in shown if examples]
        self._keep(range(len(demonstrations)))

    def only(self, kept: Collection[int]) -> Examples:
        """Those of the demonstrations with these numbers."""
        (subset := copy(self))._keep(kept)
        return subset

    def _keep(self, kept: Collection[int]) -> None:
        self._examples = [e for e in self._examples if e.demonstration in kept]
        self._explained = [each for each in self._explained if each[0].demonstration in kept]
        chances = [self._targets[e.demonstration].chance[e.frames[-1]] for e in self._examples]
        self._chances = np.cumsum(chances)
        self._opened = [
            e.joints
            for e in self._examples
            if self._opening(e) > _OPEN and self._targets[e.demonstration].chance[e.frames[-1]] > 1
        ]
        own = [self._demonstrations[n] for n in kept], [self._targets[n] for n in kept]
        self.frames = Frames(*own, self.instructions)

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        self._rng = rng
        count = max(1, round(_EXPLAINED * size)) if self._explained else 0
        explained = [
            self._explained[i] for i in rng.integers(len(self._explained) or 1, size=count)
        ]
        negatives = [
            self._negatives[i] for i in rng.integers(len(self._negatives), size=_NEGATIVES)
        ]
        picks = self._draw(2 * (size - count), rng).reshape(-1, 2)
        rows = [
            self._row(its[rng.integers(len(its))], None, negatives, c.stage) for c, its in explained
        ]
        rows += [
            self._row(self._examples[own], self._examples[other], negatives) for own, other in picks
        ]

        instructions = list(dict.fromkeys(text for asked, _ in rows for text in asked))
        asks = np.array(
            [[instructions.index(text) for text in asked] for asked, _ in rows], np.float32
        )
        words = np.full((count, max((len(c.words) for c, _ in explained), default=0)), NO_WORD)
        for row, (explanation, _) in zip(words, explained, strict=True):
            row[: len(explanation.words)] = explanation.words
        columns = (np.stack(column) for column in zip(*(row for _, row in rows), strict=True))
        return Batch(instructions, words, self._vocabulary[words.clip(0)], asks, *columns)

    def _draw(self, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted(self._chances, rng.random(size) * self._chances[-1]))

    def _showing(
        self, explanation: ExplanationTarget, examples: Sequence[_Example]
    ) -> list[_Example]:
        """The examples at an explanation's moment, and on its side of any transition."""
        demonstration = self._demonstrations[explanation.demonstration]
        truth, targets = demonstration.truth, self._targets[explanation.demonstration]
        stage, time_s = truth.task.index(explanation.stage), explanation.time_s
        fits = targets.done[:, stage] == truth.is_done(explanation.stage, time_s)
        fits &= abs(demonstration.times_s - time_s) <= _EXPLANATION_NEAR_S
        fits &= targets.weight[:, stage] > 0
        return [example for example in examples if fits[example.frames[-1]] and not example.rewound]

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

    def _row(
        self, example: _Example, other: _Example | None, negatives: Sequence[str], first: str = ""
    ) -> tuple[list[str], tuple[np.ndarray, ...]]:
        """The instructions asked, with the stage `first` in front, and the example's arrays."""
        rng, frame = self._rng, example.frames[-1]
        demonstration = self._demonstrations[example.demonstration]
        task, targets = demonstration.truth.task, self._targets[example.demonstration]
        window = self._window(example, other)
        joints = window.joints + rng.normal(0, _JOINT_NOISE, window.joints.shape)

        asks = self._choose_questions(targets.cursors[frame], first)
        weight, effects = targets.weight[frame, asks], window.effects[asks]
        if window.is_mixed or example.rewound:
            weight = weight * (targets.to_transition_s[frame, asks] > _AMBIGUOUS_S)
        done, weight = relabel(targets.done[frame, asks], weight, effects)
        progress = np.where(effects == KEPT, targets.progress[frame, asks], np.nan)

        own = [stage.instruction for stage in task.leaves]
        others = [*negatives, *(text for text in self.instructions if text not in own)]
        extra = [others[i] for i in rng.integers(len(others), size=self._questions - len(asks))]
        done, progress = (np.pad(each, (0, len(extra))) for each in (done, progress))
        weight = np.pad(weight, (0, len(extra)), constant_values=UNASKED_WEIGHT)
        numbers = joints, done, weight, np.nan_to_num(progress), weight * np.isfinite(progress)
        arrays = window.patches, *(each.astype(np.float32) for each in numbers)
        return [own[i] for i in asks] + extra, arrays

    def _window(self, example: _Example, other: _Example | None) -> _Window:
        """Without an `other` to borrow from, it stays as it was, which an explanation needs."""
        rng, number, frame = self._rng, example.demonstration, example.frames[-1]
        own, frames = self._demonstrations[number], [*example.frames]
        if other and self._spec.joints and rng.random() < _SLIPPED:
            slip = rng.integers(-_SLIP_MOMENTS, _SLIP_MOMENTS + 1)
            frames = np.clip(np.add(frames, slip), 0, len(own.times_s) - 1).tolist()
        views = rng.integers(own.patches.shape[1] if other else 1, size=len(frames))
        # An object that appears in the hand would not fit the joints or the earlier frames.
        views[((own.effects[frames, views] == DONE).any(axis=2) & ~own.fixed_cameras).any(1)] = 0
        patches, effects = (
            own.patches[frames, views],
            own.effects[frames[-1], views[-1]].max(axis=0),
        )
        if other:
            moment = own, self._targets[number], frames[-1]
            effects = self.frames.backgrounds.vary(patches, effects, moment, rng)
        if other and self._can_let_go(example) and rng.random() < _LET_GO:
            effects = np.where(self._targets[number].in_hand[frame], UNDONE, effects)
            return _Window(patches, self._opened[rng.integers(len(self._opened))], effects, False)
        if not (other and self._spec.joints and rng.random() < _FOREIGN_JOINTS):
            return _Window(patches, example.joints, effects, False)
        return _Window(patches, other.joints, effects, True)

    def _opening(self, example: _Example) -> float:
        """Of the most closed gripper."""
        joints = self._demonstrations[example.demonstration].joints[example.frames[-1]]
        return float(min(joints[self._spec.grippers], default=0.0))

    def _can_let_go(self, example: _Example) -> bool:
        """An open gripper holds nothing, whatever the view."""
        in_hand = self._targets[example.demonstration].in_hand[example.frames[-1]].any()
        return bool(self._opened and in_hand) and self._opening(example) < _OPEN - _WIDER

    def _choose_questions(self, cursor: Cursor, first: str) -> NDArray[np.intp]:
        """The stages of full weight, then others at random."""
        weights = stage_weights(cursor)
        order = self._rng.random(len(weights)) - 0.5 * (weights == 1)
        order[cursor.index : cursor.index + 1] = -1
        if first:
            order[cursor.task.index(first)] = -2
        return np.argsort(order)[:QUESTIONS]

"""Aligns runs to a few labelled ones.

Each stage is cut into phases, which are the states of a hidden Markov model. Linear discriminant
analysis tells the phases apart: first as the labelled runs show them, and then as all the runs do.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from stageguard_ros.core.plan.labels import Outcome, Truth
from stageguard_ros.core.samples import Floats
from stageguard_ros.labelling.hmm import Hmm, Matrix
from stageguard_ros.labelling.positions import Positions

PHASES = 5

_STAY, _SKIP, _RETRY, _UNDO = 0.75, 0.02, 0.01, 1e-3  # At each moment.
_UNFINISHED = 0.01
_SHRINKAGE = 2.0
_TEMPERATURE = 10.0  # Successive frames are far from independent.
_MOST_AGAINST = 6.0  # In log probability, so that one strange frame cannot turn a run around.
_FORBIDDEN = -50.0
_RETRIED_WEIGHT = 0.1
_ROUNDS = 3
_FOLDS = 4


@dataclass(frozen=True)
class PlanModel:
    """For each state, the number of its position and its phase among those of all the stages.

    A stage's phases look the same in whatever order it comes. The last is that of a finished plan.
    """

    hmm: Hmm
    positions: np.ndarray
    phases: np.ndarray

    @classmethod
    def of(cls, plan: Positions) -> PlanModel:
        sizes = [PHASES if cursor.stage else 1 for cursor in plan.cursors]
        positions, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes])
        count, leaves = len(positions), np.array([cursor.index for cursor in plan.cursors])
        onward, steps = np.eye(count, k=1), _STAY * np.eye(count)
        for number, following in enumerate(plan.advances):
            onward[firsts[number + 1] - 1] = 0
            onward[firsts[number + 1] - 1, firsts[following]] = 1
        steps += (1 - _STAY) * onward + _SKIP * onward @ onward
        for state, number in enumerate(positions.tolist()):
            steps[state, firsts[number] : state] = _RETRY
            steps[state, np.isin(positions, plan.regresses(number))] = _UNDO
        end = np.where(leaves[positions] == len(plan.task.leaves), 1.0, _UNFINISHED)
        hmm = Hmm(np.isin(positions, plan.starts).astype(float), steps, end)
        return cls(
            hmm, positions, PHASES * leaves[positions] + np.arange(count) - firsts[positions]
        )

    def posterior(self, evidence: Matrix) -> Matrix:
        """From and as [moment, phase]."""
        shares = self.hmm.posterior(evidence[:, self.phases])
        return np.asarray(shares @ np.eye(evidence.shape[1])[self.phases])

    def viterbi(self, evidence: Matrix) -> np.ndarray:
        return self.hmm.viterbi(evidence[:, self.phases])


def within(stages: np.ndarray, evidence: Matrix) -> Matrix:
    """The evidence, against every phase that is not of the stage given for its moment."""
    allowed = np.arange(evidence.shape[1]) // PHASES == stages[:, None]
    return np.where(allowed, evidence, _FORBIDDEN)


@dataclass(frozen=True)
class Example:
    """A labelled run: its active stage at each moment, and a guess as [moment, phase]."""

    positions: np.ndarray
    guess: Matrix

    @classmethod
    def of(cls, truth: Truth, times_s: Matrix, features: Floats) -> Example:
        """The phases of a stage take equal shares of the change in the features."""
        stages = len(truth.task.leaves)
        # A recording may stop at its last label, and the finished state needs frames too.
        shown_s = np.where(np.arange(len(times_s)) < len(times_s) - 2, times_s, np.inf)
        positions = np.array([truth.cursor(time_s).index for time_s in shown_s])
        change = np.square(features - features[(np.arange(len(features)) - 2).clip(0)]).sum(axis=1)
        failed_s = [label.end_s for label in truth.labels if label.outcome is not Outcome.DONE]
        guess = np.zeros((len(times_s), stages * PHASES + 1))
        for position, group in groupby(range(len(times_s)), positions.__getitem__):
            rows = np.array([*group])
            travel = np.cumsum(change[rows] + 1e-4)
            phases = ((travel - travel[0]) / travel[-1] * PHASES).astype(int) * (position < stages)
            retried = any(times_s[rows[0]] <= each <= times_s[rows[-1]] + 0.5 for each in failed_s)
            guess[rows, position * PHASES + phases] = _RETRIED_WEIGHT if retried else 1.0
        return cls(positions, guess)


def align(hmm: PlanModel, runs: Sequence[Floats], examples: Mapping[int, Example]) -> list[Matrix]:
    """Each run's evidence, as log [moment, phase]. No unlabelled one is its own witness."""
    others = [number for number in range(len(runs)) if number not in examples]
    shares = {number: example.guess for number, example in examples.items()}
    evidence = dict(enumerate(map(_Discriminant(runs, shares).evidence, runs)))
    for _ in range(_ROUNDS):
        for number, example in examples.items():
            evidence[number] = within(example.positions, evidence[number])
        shares = {number: hmm.posterior(its) for number, its in evidence.items()}
        for fold in filter(None, (others[start::_FOLDS] for start in range(_FOLDS))):
            model = _Discriminant(runs, {n: its for n, its in shares.items() if n not in fold})
            evidence |= {number: model.evidence(runs[number]) for number in (*fold, *examples)}
    return [evidence[number] for number in range(len(runs))]


class _Discriminant:
    def __init__(self, runs: Sequence[Floats], shares: Mapping[int, Matrix]) -> None:
        """`shares` holds some of the runs' weights, as [moment, phase]."""
        features = np.concatenate([runs[number] for number in shares])
        weights = np.concatenate([*shares.values()]).astype(np.float32)
        totals = weights.sum(axis=0)[:, None] + 1e-6
        means = weights.T @ features / totals
        scatter = (features.T * weights.sum(axis=1)) @ features - means.T @ (totals * means)
        covariance = scatter.astype(float) / totals.sum()
        ridge = _SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-6
        self._weights = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T)
        self._offsets = (means * self._weights.T).sum(axis=1) / 2

    def evidence(self, features: Floats) -> Matrix:
        scores = (features @ self._weights - self._offsets) / _TEMPERATURE
        return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -_MOST_AGAINST))

"""A hidden Markov model, which aligns an episode to a plan with hindsight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

_TINY = 1e-30  # No path is ever impossible, so evidence that contradicts itself still has a result.


@dataclass(frozen=True)
class Hmm:
    """Weights, which need not sum to 1. `steps` is [from, to]. Evidence is log [moment, state]."""

    start: Matrix
    steps: Matrix
    end: Matrix

    def posterior(self, evidence: Matrix) -> Matrix:
        """Each state's probability at each moment."""
        likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True)) + _TINY
        steps, forward, backward = self.steps + _TINY, likelihood.copy(), likelihood.copy()
        forward[0] *= self.start + _TINY
        backward[-1] = self.end + _TINY
        for now in range(1, len(evidence)):
            forward[now] *= (forward[now - 1] / forward[now - 1].sum()) @ steps
            later = backward[-now] * likelihood[-now]
            backward[-now - 1] = steps @ (later / later.sum())
        both = forward * backward
        return np.asarray(both / both.sum(axis=1, keepdims=True))

    def viterbi(self, evidence: Matrix) -> NDArray[np.intp]:
        """The likeliest sequence of states."""
        start, steps, end = (np.log(each + _TINY) for each in (self.start, self.steps, self.end))
        best, trail = start + evidence[0], []
        for row in evidence[1:]:
            scores = best[:, None] + steps
            trail.append(scores.argmax(axis=0))
            best = scores.max(axis=0) + row
        states = [(best + end).argmax()]
        for previous in reversed(trail):
            states.append(previous[states[-1]])
        return np.array(states[::-1])

"""How a student is asked a multiple-choice question: each option is a statement to be judged."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.samples import Floats

T = TypeVar("T")
Judge = Callable[[WindowView[Floats], Sequence[str]], list[Verdict]]

_MOMENTS_KEPT = 64


def statements(topic: str, choices: Sequence[str]) -> list[str]:
    return [f"{topic}: {choice}" for choice in choices]


def question_view(frames: Sequence[T], spec: InputSpec) -> WindowView[T]:
    """The first frame fills the spare slots. The joints are blank, as a question shows none."""
    padded = (*[frames[0]] * (spec.frame_slots - len(frames)), *frames)
    return WindowView(padded, np.zeros(spec.joint_features, np.float32), moving=False)


def choose(judge: Judge, view: WindowView[Floats], topic: str, choices: Sequence[str]) -> int:
    verdicts = judge(view, statements(topic, choices))
    return int(np.argmax([each.done if each.option is None else each.option for each in verdicts]))


@dataclass(frozen=True)
class Trait:
    """A question that a student has learned to answer, for the `field` of `~/progress`."""

    field: str
    topic: str
    choices: Sequence[str]
    lags_s: Sequence[float]


class TraitPredictor:
    """Asks about one trait at each decision, in turn, so that it costs one pass."""

    def __init__(self, traits: Sequence[Trait], spec: InputSpec, judge: Judge) -> None:
        self._turns = deque(traits)
        self._spec = spec
        self._judge = judge
        self._recent: deque[tuple[float, Floats]] = deque(maxlen=_MOMENTS_KEPT)
        self._answers: dict[str, str] = {}

    def push(self, time_s: float, tokens: Floats) -> dict[str, str]:
        if not self._turns:
            return {}
        self._recent.append((time_s, tokens))
        trait = self._turns[0]
        self._turns.rotate(-1)
        frames = [self._nearest(time_s - lag_s) for lag_s in trait.lags_s]
        chosen = choose(self._judge, question_view(frames, self._spec), trait.topic, trait.choices)
        self._answers[trait.field] = trait.choices[chosen]
        return dict(self._answers)

    def _nearest(self, time_s: float) -> Floats:
        return min(self._recent, key=lambda moment: abs(moment[0] - time_s))[1]

"""An episode as timesteps in memory, for labelling, training and evaluation. Gaps stay gaps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.conditions import Condition
from stageguard_ros.core.samples import Observation

T = TypeVar("T")
Times = NDArray[np.float64]


@dataclass(frozen=True)
class Timesteps(Generic[T]):
    """Each observation without its frames, and what was loaded from them, or else its `problem`."""

    steps: Sequence[tuple[Observation, T | None]]

    @classmethod
    def read(cls, stream: Iterable[Observation], load: Callable[[Observation], T]) -> Timesteps[T]:
        steps: list[tuple[Observation, T | None]] = []
        for observation in stream:
            try:
                observation.check()
                steps.append((replace(observation, frames=()), load(observation)))
            except StageGuardError as error:
                unfit = Observation(observation.stamp_ns, problem=str(error))
                steps.append((replace(unfit, is_second_look=observation.is_second_look), None))
        return cls(steps)

    @property
    def problems(self) -> list[str]:
        return [observation.problem for observation, _ in self.steps if observation.problem]

    def signals(self, names: Iterable[str]) -> dict[str, NDArray[np.float64]]:
        """For the usable steps, with NaN where it cannot be told. Raises if it never can."""
        usable = [observation for observation, item in self.steps if item is not None]
        columns = {n: np.array([each.signals.get(n, np.nan) for each in usable]) for n in names}
        for name, values in columns.items():
            if np.isnan(values).all():
                raise StageGuardError(Condition(name).unknown(usable[-1].readings))
        return columns

    def arrays(self) -> tuple[Times, NDArray[np.float64], list[T]]:
        """The times, joints and loaded items of the usable steps, if they can be learned from."""
        usable = [(observation, item) for observation, item in self.steps if item is not None]
        if len(usable) < max(2, len(self.problems)):
            raise StageGuardError([*self.problems, "has under two frames; leave it out"][0])
        times_s = np.array([observation.time_s for observation, _ in usable])
        if len(jumps := np.flatnonzero(np.diff(times_s) <= 0)):
            raise StageGuardError(f"time jumps back after {times_s[jumps[0]]:.1f} s; split the bag")
        joints = np.array([[*observation.joints.values()] for observation, _ in usable])
        return times_s, joints, [item for _, item in usable]

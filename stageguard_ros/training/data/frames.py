"""Training examples of single frames, each labelled for every instruction."""

from collections.abc import Sequence

import numpy as np

from stageguard_ros.training.data.demonstrations import Demonstration
from stageguard_ros.training.data.targets import UNASKED_WEIGHT, Targets


def instructions_of(demonstrations: Sequence[Demonstration]) -> list[str]:
    stages = (stage for each in demonstrations for stage in each.truth.task.leaves)
    return list(dict.fromkeys(stage.instruction for stage in stages))


class Frames:
    def __init__(self, demonstrations: Sequence[Demonstration], targets: Sequence[Targets]) -> None:
        self.instructions = instructions_of(demonstrations)
        self._frames = [(d, row) for d in demonstrations for row in range(len(d.times_s))]
        self._chances = np.cumsum(np.concatenate([each.chance for each in targets]))
        pairs = zip(demonstrations, targets, strict=True)
        self._columns = np.concatenate([self._table(*pair) for pair in pairs], axis=1)

    def batch(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Patches, then done, its weight, progress and its weight as [frame, instruction]."""
        picks = np.searchsorted(self._chances, rng.random(size) * self._chances[-1])
        views, cameras = self._frames[0][0].patches.shape[1:3]
        chosen = zip(picks, rng.integers(views, size=(size, cameras)), strict=True)
        patches = [
            demonstration.patches[row, its, range(cameras)]
            for pick, its in chosen
            for demonstration, row in [self._frames[pick]]
        ]
        return [np.stack(patches), *self._columns[:, picks]]

    def _table(self, demonstration: Demonstration, targets: Targets) -> np.ndarray:
        """Another task's instruction is never done."""
        shape = (len(demonstration.times_s), len(self.instructions))
        done, weight, progress = np.zeros((3, *shape), np.float32)
        own = [self.instructions.index(s.instruction) for s in demonstration.truth.task.leaves]
        weight[:] = UNASKED_WEIGHT / len(self.instructions)
        weight[:, own] = 0
        for stage, column in enumerate(own):  # Of a repeated instruction, one is taught at a time.
            rows = targets.weight[:, stage] > 0
            done[rows, column] = targets.done[rows, stage]
            weight[rows, column] = targets.weight[rows, stage]
            progress[rows, column] = targets.progress[rows, stage]
        return np.stack([done, weight, np.nan_to_num(progress), weight * np.isfinite(progress)])

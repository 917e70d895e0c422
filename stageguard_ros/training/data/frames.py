"""Training examples of single frames, each labelled for every instruction."""

from collections.abc import Sequence

import numpy as np

from stageguard_ros.training.data.backgrounds import Backgrounds
from stageguard_ros.training.data.counterfactuals import KEPT, relabel
from stageguard_ros.training.data.demonstrations import Demonstration, roaming_cameras
from stageguard_ros.training.data.swaps import SWAP_EFFECTS, phases
from stageguard_ros.training.data.targets import UNASKED_WEIGHT, Targets

_SWAP_CHANCE = 0.25


def instructions_of(demonstrations: Sequence[Demonstration]) -> list[str]:
    stages = (stage for each in demonstrations for stage in each.truth.task.leaves)
    return list(dict.fromkeys(stage.instruction for stage in stages))


class Frames:
    """`instructions` are all that the student learns, in the order of its verifier's outputs."""

    def __init__(
        self,
        demonstrations: Sequence[Demonstration],
        targets: Sequence[Targets],
        instructions: Sequence[str],
    ) -> None:
        self.instructions = list(instructions)
        self._demonstrations, self._targets = demonstrations, targets
        self._phases = [
            phases(d.truth.task, t) for d, t in zip(demonstrations, targets, strict=True)
        ]
        self._columns = [
            np.array([self.instructions.index(s.instruction) for s in each.truth.task.leaves])
            for each in demonstrations
        ]
        self._frames = [
            (n, row) for n, d in enumerate(demonstrations) for row in range(len(d.times_s))
        ]
        self._chances = np.cumsum(np.concatenate([each.chance for each in targets]))
        tasks = [each.truth.task for each in demonstrations]
        self._same_task = [[n for n, other in enumerate(tasks) if other == task] for task in tasks]
        self._swappable = roaming_cameras(demonstrations)
        self.backgrounds = Backgrounds(demonstrations, targets)

    def batch(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Patches, then done, its weight, progress and its weight as [frame, instruction]."""
        picks = np.searchsorted(self._chances, rng.random(size) * self._chances[-1])
        rows = [self._example(*self._frames[pick], rng) for pick in map(int, picks)]
        return [np.stack(column) for column in zip(*rows, strict=True)]

    def _example(self, number: int, row: int, rng: np.random.Generator) -> list[np.ndarray]:
        demonstration, targets = self._demonstrations[number], self._targets[number]
        count, cameras = demonstration.patches.shape[1:3]
        chosen = rng.integers(count, size=cameras), range(cameras)
        patches, effects = demonstration.patches[row][chosen], demonstration.effects[row][chosen]
        if swapped := self._swappable.any() and rng.random() < _SWAP_CHANCE:
            donor = self._same_task[number][rng.integers(len(self._same_task[number]))]
            chances = np.cumsum(self._targets[donor].chance)
            other = np.searchsorted(chances, rng.random() * chances[-1])
            moving = self._swappable
            patches[moving] = self._demonstrations[donor].patches[other][chosen][moving]
            effects[moving] = SWAP_EFFECTS[self._phases[number][row], self._phases[donor][other]]
        moment = demonstration, targets, row
        effect = self.backgrounds.vary(patches[None], effects.max(axis=0), moment, rng)
        done, weight = relabel(targets.done[row], targets.weight[row], effect)
        progress = targets.progress[row]
        progress_weight = weight * np.isfinite(progress) * (effect == KEPT) * (not swapped)

        # Another task's instruction is never done. Of a repeated one, one is taught at a time.
        table = np.zeros((4, len(self.instructions)), np.float32)
        own, taught = self._columns[number], targets.weight[row] > 0
        table[1::2] = UNASKED_WEIGHT / len(self.instructions)
        table[:, own] = 0
        table[:, own[taught]] = np.stack([done, weight, np.nan_to_num(progress), progress_weight])[
            :, taught
        ]
        return [patches, *table]

"""Whether each stage's end state is true now, wherever the plan stands."""

from collections.abc import Container, Mapping

from stageguard_ros.core.events import Prediction
from stageguard_ros.core.plan.handling import picks, put_down
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.settings import Thresholds


class EndStates:
    """`answers` has True, False, or None for "cannot tell", by the name of each stage."""

    def __init__(self, task: Task, thresholds: Thresholds) -> None:
        self._task, self._thresholds = task, thresholds
        self.lose_sight()
        self._before: Mapping[str, bool | None] | None = None

    def lose_sight(self) -> None:
        names = (stage.written_name for stage in self._task.leaves)
        self.answers: Mapping[str, bool | None] = dict.fromkeys(names)
        self._before = self.answers

    def observe(
        self, prediction: Prediction, readings: Mapping[str, float], advanced: Container[str]
    ) -> None:
        task, leaves = self._task, self._task.leaves
        looks = [self._looks(index, prediction, readings) for index in range(len(leaves))]
        # No demonstration teaches what a pick looks like once its object has been put down.
        for pick in picks(task):
            place = put_down(task, pick)
            if place and looks[place] and len(task.occurrences[place]) == 1:
                looks[pick] = False
        now = {stage.written_name: look for stage, look in zip(leaves, looks, strict=True)}
        # One frame does not make a stage done, unless it gave an advance or there is no other.
        before, self._before = self._before or now, now
        self.answers = {
            name: None if look and not (before[name] or name in advanced) else look
            for name, look in now.items()
        }

    def _looks(
        self, index: int, prediction: Prediction, readings: Mapping[str, float]
    ) -> bool | None:
        stage = self._task.leaves[index]
        known = [each for each in stage.conditions if not each.unknown(readings)]
        if not all(each.holds(readings) for each in known):
            return False
        if stage.unreadable:
            return None
        done = prediction.verdicts[index].done
        if done <= self._thresholds.undone or index in prediction.empty_handed:
            return False
        is_sure = done >= self._thresholds.done and len(known) == len(stage.conditions)
        return is_sure or None

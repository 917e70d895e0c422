"""A student's verdicts on every stage through an episode, to replay under any thresholds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Status, Transition, Verdict
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.predictor import Perception
from stageguard_ros.core.perception.student import Student
from stageguard_ros.core.plan.labels import Truth
from stageguard_ros.core.samples import NS_PER_S, Floats, Observation
from stageguard_ros.core.settings import MonitorSettings, Thresholds
from stageguard_ros.core.tracking.tracker import Tracker


@dataclass(frozen=True)
class Moment:
    """`view` is None, and `verdicts` is empty, where the student abstained."""

    stamp_ns: int
    joints: Mapping[str, float]
    view: WindowView[Floats] | None
    verdicts: Sequence[Verdict]

    @property
    def time_s(self) -> float:
        return self.stamp_ns / NS_PER_S


@dataclass(frozen=True)
class Trace:
    truth: Truth
    moments: Sequence[Moment]

    @classmethod
    def record(cls, student: Student, truth: Truth, observations: Iterable[Observation]) -> Trace:
        perception, moments = Perception(student), []
        instructions = [stage.instruction for stage in truth.task.leaves]
        for observation in observations:
            try:
                view = perception.look(observation)
            except StageGuardError:
                view = None
            verdicts = student.judge(view, instructions) if view else []
            moments.append(Moment(observation.stamp_ns, observation.joints, view, verdicts))
        return cls(truth, moments)

    def rejudged(self, judge: Callable[[Sequence[Moment]], Iterable[Sequence[Verdict]]]) -> Trace:
        """`judge` is given the moments that were not abstained on."""
        verdicts = iter(judge([moment for moment in self.moments if moment.view]))
        moments = [replace(m, verdicts=next(verdicts)) if m.view else m for m in self.moments]
        return replace(self, moments=moments)

    def transitions(self, thresholds: Thresholds) -> tuple[Transition, ...]:
        return self.replay(thresholds)[1]

    def replay(self, thresholds: Thresholds) -> tuple[list[Status], tuple[Transition, ...]]:
        statuses = []
        tracker = Tracker(self.truth.task, MonitorSettings().completed(thresholds))
        tracker.start_episode(self.truth.task, origin_ns=0)
        for moment in self.moments:
            if moment.view:
                verdicts = dict(enumerate(moment.verdicts))
                tracker.observe(moment.stamp_ns, verdicts, moment.view.moving, moment.joints)
            else:
                tracker.lose_sight("abstained", moment.stamp_ns)
            statuses.append(tracker.status())
        return statuses, tracker.take_transitions()

    def decisions(self) -> list[tuple[Moment, int, bool]]:
        """What a tracker that knew the truth would ask: a moment, a stage, and if it is done.

        It asks about the stage under way, those that must still hold, and one just completed.
        """
        task, asked = self.truth.task, []
        for moment in (moment for moment in self.moments if moment.view):
            position = self.truth.position(moment.time_s)
            stages = {*task.holding(position), position, self.truth.position(moment.time_s - 1.0)}
            for stage in sorted(stages - {len(task.leaves)}):
                asked.append(
                    (moment, stage, self.truth.is_done(task.leaves[stage].name, moment.time_s))
                )
        return asked

"""py_trees behaviours. Pass a node to the tree's `setup(node=...)`, and spin it between ticks."""

from collections.abc import Iterator
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import Decorator
from rclpy.action import ActionClient

from stageguard_ros import action
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.ros.executor.goals import WatchGoal
from stageguard_ros.ros.executor.settings import SILENCE_S


class WatchStage(Behaviour):
    """Succeeds when the stage is done. On any other `outcome` it fails, as it does on silence.

    `cause` says why a stage came undone, stalled or timed out, and `cause_text` says it in words.
    """

    def __init__(
        self, stage: str, monitor: str = "stageguard", silence_s: float = SILENCE_S
    ) -> None:
        super().__init__(f"Watch {stage}")
        self.outcome = ""
        self.outcome_stage = ""
        self.cause = ""
        self.cause_text = ""
        self._stage, self._monitor, self._silence_s = stage, monitor, silence_s
        self._goal: WatchGoal | None = None

    @property
    def can_see(self) -> bool:
        return bool(self._goal and self._goal.can_see)

    def setup(self, **kwargs: Any) -> None:
        if "node" not in kwargs:
            raise KeyError(f"{self.name} needs a node; call the tree's setup(node=your_node)")
        self._client = ActionClient(
            kwargs["node"], action.WatchStage, f"{self._monitor}/watch_stage"
        )

    def initialise(self) -> None:
        self.outcome = self.outcome_stage = self.feedback_message = ""
        self.cause = self.cause_text = ""

    def update(self) -> Status:
        if self._goal is None and self._client.server_is_ready():
            self._goal = WatchGoal(self._client, self._stage, self._silence_s)
        if self._goal is None:
            self.feedback_message = f"waiting for the monitor {self._monitor}"
            return Status.RUNNING
        conclusion: Conclusion | None = self._goal.conclusion()
        if conclusion is None:
            return Status.RUNNING
        self.outcome, self.outcome_stage = conclusion.ending.value, conclusion.stage
        self.cause, self.cause_text = conclusion.cause, conclusion.cause_text
        self.feedback_message = conclusion.describe()
        return Status.SUCCESS if conclusion.ending is Ending.DONE else Status.FAILURE

    def terminate(self, new_status: Status) -> None:
        if self._goal:
            self._goal.cancel()
            self._goal = None


class UntilStageDone(Decorator):
    """Ticks a skill while the monitor watches its stage, and stops it when the watch ends.

    The skill's own success ends nothing, but its failure does. `watch` holds the outcome.
    """

    def __init__(
        self,
        stage: str,
        skill: Behaviour,
        monitor: str = "stageguard",
        silence_s: float = SILENCE_S,
    ) -> None:
        super().__init__(f"Until {stage} is done", skill)
        self.watch = WatchStage(stage, monitor, silence_s)

    def setup(self, **kwargs: Any) -> None:
        self.watch.setup(**kwargs)

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not Status.RUNNING and self.decorated.status is not Status.INVALID:
            self.decorated.stop(Status.INVALID)
        self.watch.tick_once()
        may_act = self.watch.status is Status.RUNNING and self.watch.can_see
        if may_act and self.decorated.status is not Status.SUCCESS:
            yield from self.decorated.tick()
        if (status := self.update()) is not Status.RUNNING:
            self.stop(status)
        self.status = status
        yield self

    def update(self) -> Status:
        self.feedback_message = self.watch.feedback_message
        return Status.FAILURE if self.decorated.status is Status.FAILURE else self.watch.status

    def terminate(self, new_status: Status) -> None:
        if self.watch.status is Status.RUNNING:
            self.watch.stop(Status.INVALID)

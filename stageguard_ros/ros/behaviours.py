"""py_trees behaviours. Pass a node to the tree's `setup(node=...)`, and spin it between ticks."""

import math
import time
from collections.abc import Iterator
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import Decorator
from rclpy.action import ActionClient

from stageguard_ros import action
from stageguard_ros.core.errors import listing
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.msg import Checks
from stageguard_ros.ros.executor.goals import WatchGoal
from stageguard_ros.ros.executor.settings import SILENCE_S


def _node_of(behaviour: Behaviour, arguments: dict[str, Any]) -> Any:
    if "node" not in arguments:
        raise KeyError(f"{behaviour.name} needs a node; call the tree's setup(node=your_node)")
    return arguments["node"]


class CheckStage(Behaviour):
    """A condition, which succeeds if the stage's end state is true now. It is never RUNNING.

    With `expected=False` it succeeds if the end state is false. Either way it fails when the
    monitor cannot tell, is silent or has only old data. `answer` is True, False, or then None.
    """

    def __init__(
        self,
        stage: str,
        monitor: str = "stageguard",
        silence_s: float = SILENCE_S,
        expected: bool = True,
    ) -> None:
        super().__init__(f"Is {stage} {'done' if expected else 'not done'}?")
        self.answer: bool | None = None
        self._stage, self._monitor, self._silence_s = stage, monitor, silence_s
        self._expected = expected
        self._heard: tuple[Checks, float] | None = None  # With the earliest it can have arrived.
        self._taken_s = -math.inf

    def setup(self, **kwargs: Any) -> None:
        self._taken_s = time.monotonic()
        _node_of(self, kwargs).create_subscription(Checks, f"{self._monitor}/checks", self._hear, 1)

    def update(self) -> Status:
        self.answer, self.feedback_message = self._look_up()
        return Status.SUCCESS if self.answer == self._expected else Status.FAILURE

    def _hear(self, checks: Checks) -> None:
        # While the node is not spun a message waits, so only the one before it bounds its age.
        self._heard, self._taken_s = (checks, self._taken_s), time.monotonic()

    def _look_up(self) -> tuple[bool | None, str]:
        if not (heard := self._heard) or time.monotonic() - heard[1] > self._silence_s:
            return None, f"nothing new on {self._monitor}/checks"
        checks = heard[0]
        if self._stage not in checks.stages:
            return None, f"there is no stage '{self._stage}'; use one of {listing(checks.stages)}"
        index = checks.stages.index(self._stage)
        if checks.answers[index] not in (Checks.YES, Checks.NO):
            return None, checks.reasons[index]
        if checks.data_age_s > self._silence_s:
            return None, f"the monitor's data is over {self._silence_s:g} s old"
        return checks.answers[index] == Checks.YES, ""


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
        node = _node_of(self, kwargs)
        self._client = ActionClient(node, action.WatchStage, f"{self._monitor}/watch_stage")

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

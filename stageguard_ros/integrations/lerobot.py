"""A LeRobot rollout in which the policy's task follows the stage. See docs/lerobot.md."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from lerobot.inference import QueryAnswer
from lerobot.processor import ObservationProcessorStep
from lerobot.rollout import RolloutContext, RolloutController, RolloutEvent, RolloutStrategy

from stageguard_ros.api import StageMonitor, Update

__all__ = ["MonitoredController"]

Observation = dict[str, Any]

_NUMBERS = (int, float, np.number, np.bool_)


class MonitoredController(RolloutController):
    """A `RolloutController` that sets the task at each change of stage, and stops on success.

    Each `start` begins an episode. Success ends its segment with `SEGMENT_ENDED`, as the end of
    `duration` does, and `succeeded` tells the two apart.

    Args:
        strategy: As for `RolloutController`, and so are `ctx` and `on_event`.
        monitor: Load it with `background=True`, or the control loop waits for each decision.
        on_update: Hears each of the monitor's updates, on the control loop's thread.
        cameras: The robot's name for each of the student's cameras, where they differ.
        clock: The time of an observation in seconds, for a robot that is not in real time.
    """

    def __init__(
        self,
        strategy: RolloutStrategy,
        ctx: RolloutContext,
        monitor: StageMonitor,
        on_event: Callable[[RolloutEvent, QueryAnswer | None], None] | None = None,
        *,
        on_update: Callable[[Update], None] | None = None,
        cameras: Mapping[str, str] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        def hear(event: RolloutEvent, answer: QueryAnswer | None) -> None:
            if event is RolloutEvent.SEGMENT_STARTED:
                self.succeeded, self._instruction = False, ""
                monitor.reset()
            if on_event:
                on_event(event, answer)

        super().__init__(strategy, ctx, hear)
        self.succeeded, self._instruction = False, ""
        self._monitor, self._on_update = monitor, on_update
        self._cameras, self._clock = cameras or {}, clock
        self._end_segment = ctx.runtime.shutdown_event.set  # A `LinkedEvent`, so serving goes on.
        # Last, where it sees what a data set would record, without another read of the motor bus.
        pipeline = ctx.processors.robot_observation_processor
        pipeline.steps = [*(s for s in pipeline.steps if not isinstance(s, _Tap)), _Tap(self._see)]

    def _see(self, observation: Observation) -> None:
        numbers = {key: value for key, value in observation.items() if isinstance(value, _NUMBERS)}
        update = self._monitor.step(self._images(observation), numbers, self._clock(), numbers)
        if update.instruction not in ("", self._instruction):
            self._instruction = update.instruction
            self.set_task(update.instruction)
        if update.finished:
            self.succeeded = True
            self._end_segment()
        if self._on_update:
            self._on_update(update)

    def _images(self, observation: Observation) -> Observation:
        """By the names that training gives to a data set's cameras: `image_raw` is `camera`."""
        images = {key: value for key, value in observation.items() if _is_picture(key, value)}
        named = {re.sub(r"^images?(_\w+)?$", "camera", key): image for key, image in images.items()}
        named = {re.sub(r"\W+", "_", key): image for key, image in named.items()}
        return named | {ours: images[its] for ours, its in self._cameras.items() if its in images}


def _is_picture(key: str, value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 1 and not key.endswith("_depth")


class _Tap(ObservationProcessorStep):
    """Shows each observation to a listener, and passes it on unchanged."""

    def __init__(self, listener: Callable[[Observation], None]) -> None:
        self._listener = listener

    def observation(self, observation: Observation) -> Observation:
        self._listener(observation)
        return observation

    def transform_features(self, features: dict[Any, Any]) -> dict[Any, Any]:
        return features

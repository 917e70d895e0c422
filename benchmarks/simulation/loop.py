"""Runs a task in this process, with the executor's own logic between a switcher and the skills."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol

from benchmarks.simulation.history import History
from benchmarks.simulation.plans import Plan
from benchmarks.simulation.rig import STEPS_PER_FRAME
from stageguard_ros.core.events import Update
from stageguard_ros.core.execution.executive import Executive
from stageguard_ros.core.execution.watch import Conclusion, Watch
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.plan.labels import Event

if TYPE_CHECKING:
    from benchmarks.simulation.world import World

# These keep the initial states of demonstrations apart from those of any test seed.
DEMONSTRATION_STREAM, TEST_STREAM = 0, 1
RETRIES = 4
TIME_LIMIT_S = 120.0
SETTLING_S = 1.0


class Switcher(Protocol):
    monitor: Monitor

    def decide(self, world: World) -> Update | None:
        """Called at every camera frame."""


def run(
    world: World,
    switcher: Switcher,
    latency_s: Callable[[Conclusion], float],
    onlooker: Callable[[], None] = lambda: None,
    retries: int = RETRIES,
    performed: Plan | None = None,
) -> History:
    """A run succeeds if the plan finishes, and LIBERO's goal holds a moment later.

    The executor may have the plan in another order than the switcher, as `performed`.
    """
    updates = _updates(world, switcher, onlooker)

    def wait(duration_s: float) -> None:
        until_s = world.time_s + duration_s - 1e-6
        while world.time_s < until_s:
            next(updates)

    executive = Executive((performed or world.plan).task, retries)
    while (stage := executive.stage) and world.time_s < TIME_LIMIT_S:
        watch, armed_s, conclusion = Watch(switcher.monitor.arm(stage.name)), world.time_s, None
        if is_running := switcher.monitor.heartbeat().needs_skill:
            world.start(stage.name)
        while not conclusion and world.time_s < TIME_LIMIT_S:
            if not (update := next(updates)):
                continue
            conclusion = watch.conclusion(update, world.time_s - armed_s)
            if update.needs_skill and not (is_running or conclusion):
                is_running = True
                world.start(stage.name)
        if conclusion:
            wait(latency_s(conclusion))
            executive.conclude(conclusion)
        world.stop()
    wait(SETTLING_S)
    finished = not executive.stage and not executive.failure
    world.history.succeeded = finished and world.scene.succeeded()
    return world.history


def _updates(
    world: World, switcher: Switcher, onlooker: Callable[[], None]
) -> Iterator[Update | None]:
    """One item for each control step."""
    while True:
        update = None
        if not world.steps % STEPS_PER_FRAME:
            update = switcher.decide(world)
            said = update.prediction.verdicts.values() if update and update.prediction else ()
            world.history.beliefs.append((world.time_s, [verdict.done for verdict in said]))
            for each in update.transitions if update else ():
                world.history.events.append(Event(world.time_s, each.kind, each.leaf))
                if each.diagnosis:
                    world.history.causes.append((world.time_s, each.diagnosis.cause.value))
        onlooker()
        yield update
        world.step()

"""Demonstrations: the scripted skills, switched by an operator who knows the truth but is slow."""

from collections.abc import Sequence

import numpy as np

from benchmarks.simulation import faults, loop
from benchmarks.simulation.history import History
from benchmarks.simulation.plans import Plan
from benchmarks.simulation.rig import CAMERAS
from benchmarks.simulation.scene import Scene
from benchmarks.simulation.switchers import JudgeSwitcher, oracle
from benchmarks.simulation.world import World
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.execution.watch import Conclusion, Ending
from stageguard_ros.core.settings import MonitorSettings

_TAKES = 8
_RETRIES = 12
_OPERATOR = MonitorSettings(mode="commanded", stall_s=1.0)
_REACTIONS_S = {Ending.DONE: (0.0, 0.6), Ending.UNDONE: (0.4, 1.6)}


def perform(
    scene: Scene,
    plan: Plan,
    number: int,
    injections: Sequence[faults.Injection],
    steps_per_frame: int = 0,
) -> tuple[History, list[list[bytes]]]:
    """A take that does not finish the task is made again, from another initial state.

    Where any order will do, the odd numbers go against the written one.
    """
    performed = plan.reversed() if plan.any_order and number % 2 else plan
    for take in range(_TAKES):
        world = World(scene, plan, [loop.DEMONSTRATION_STREAM, number, take], injections)
        rng = np.random.default_rng([plan.number, number])
        photographs = _take(world, performed, rng, steps_per_frame)
        if world.history.succeeded:
            return world.history, photographs
    raise StageGuardError(f"the skills never finished {plan.name}; check the simulator's version")


def _take(
    world: World, performed: Plan, rng: np.random.Generator, steps_per_frame: int
) -> list[list[bytes]]:
    photographs = []

    def reaction_s(conclusion: Conclusion) -> float:
        return rng.uniform(*_REACTIONS_S.get(conclusion.ending, (0.0, 0.0)))

    def photograph() -> None:
        if steps_per_frame and not world.steps % steps_per_frame:
            photographs.append([world.photograph(camera) for camera in CAMERAS])

    operator = JudgeSwitcher(world.plan.task, oracle, _OPERATOR)
    loop.run(world, operator, reaction_s, photograph, _RETRIES, performed)
    return photographs

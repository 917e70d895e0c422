"""Run LIBERO tasks through the Gymnasium and openpi wrappers, clean and with a dropped object.

The last line of the output holds the counts as JSON. It exits with 1 unless every run succeeds.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from openpi_client.base_policy import BasePolicy

from benchmarks.simulation.faults import Fault, Injection, injection
from benchmarks.simulation.loop import TEST_STREAM, TIME_LIMIT_S
from benchmarks.simulation.plans import PLANS, Plan, numbers_from
from benchmarks.simulation.rig import CAMERAS, CONTROL_HZ, IMAGE_SIDE, JOINTS, Vector
from benchmarks.simulation.scene import Scene
from benchmarks.simulation.skills import Skills
from stageguard_ros.api import StageMonitor
from stageguard_ros.integrations.gymnasium import MonitoredEnv
from stageguard_ros.integrations.openpi import MonitoredPolicy

GRACE_S = 3.0
CONFIRM_S = 0.2  # The last advance ends a run at once, so it must not come a moment early.


class LiberoEnv(gym.Env[dict[str, Any], Vector]):
    """Like LIBERO's own, it terminates as soon as its goal holds, and can be stepped further."""

    def __init__(self, plan: Plan) -> None:
        self.scene = Scene(plan.number, renders=True)
        self.action_space = gym.spaces.Box(-1, 1, (7,), np.float64)
        image = gym.spaces.Box(0, 255, (IMAGE_SIDE, IMAGE_SIDE, 3), np.uint8)
        joint = gym.spaces.Box(-4, 4, (1,), np.float64)
        spaces = dict.fromkeys(CAMERAS, image) | dict.fromkeys(JOINTS, joint)
        self.observation_space = gym.spaces.Dict(list(spaces.items()))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self.scene.reset(int(self.np_random.integers(2**31)))
        self.time_s, self.goal_s = 0.0, np.inf
        return self._observe(), {}

    def step(self, action: Vector) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        self.scene.step(action)
        self.time_s += 1 / CONTROL_HZ
        if succeeded := self.scene.succeeded():
            self.goal_s = min(self.goal_s, self.time_s)
        is_late = self.time_s >= TIME_LIMIT_S
        return self._observe(), float(succeeded), succeeded, is_late, {"is_success": succeeded}

    def close(self) -> None:
        self.scene.close()

    def _observe(self) -> dict[str, Any]:
        images = {camera: self.scene.render(camera) for camera in CAMERAS}
        return images | dict(zip(JOINTS, self.scene.joints()[:, None], strict=True))


class ScriptedPolicy(BasePolicy):
    """Runs the skill that its prompt names, once, and then rests until the prompt changes.

    Skills steer by the simulator's state, but only the prompt chooses among them.
    """

    def __init__(self, scene: Scene, plan: Plan, seed: int, faults: list[Injection]) -> None:
        self.prompts: list[str] = []
        self._scene, self._faults = scene, faults
        self._rng = np.random.default_rng([plan.number, TEST_STREAM, seed])
        self._steps = {step.instruction: step for step in plan.steps}

    def infer(self, obs: dict[str, Any]) -> dict[str, Any]:
        if not self.prompts:  # The arm takes its measures from the scene, once that is reset.
            self._skills = Skills(self._scene, self._rng, self._faults, self._faults.remove)
        if [obs["prompt"]] != self.prompts[-1:]:
            self.prompts.append(obs["prompt"])
            self._actions = self._skills.run(self._steps[obs["prompt"]])
        return {"actions": next(self._actions)}


def through_gymnasium(libero: LiberoEnv, plan: Plan, script: ScriptedPolicy, seed: int) -> bool:
    """Returns the monitor's verdict."""
    env = MonitoredEnv(
        libero,
        control_hz=CONTROL_HZ,
        grace_s=GRACE_S,
        task=plan.name,
        confirm_s=CONFIRM_S,
        threads=1,
    )
    with env.monitor:
        _, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action = script.infer({"prompt": info["instruction"]})["actions"]
            _, _, terminated, truncated, info = env.step(action)
    return bool(info["is_success"])


def through_openpi(libero: LiberoEnv, plan: Plan, script: ScriptedPolicy, seed: int) -> bool:
    """Returns the monitor's verdict. The simulator's is never looked at."""

    def sensors(obs: dict[str, Any]) -> dict[str, Any]:
        return {"images": obs, "joints": obs, "time_s": libero.time_s}

    with StageMonitor.load(task=plan.name, confirm_s=CONFIRM_S, threads=1) as monitor:
        policy = MonitoredPolicy(script, monitor, sensors=sensors)
        (obs, _), truncated = libero.reset(seed=seed), False
        while not truncated:
            result = policy.infer(obs | {"prompt": plan.instruction})
            if result["stageguard"]["finished"]:
                return True
            obs, _, _, truncated, _ = libero.step(result["actions"])
    return False


WRAPPERS = {"gymnasium": (through_gymnasium, PLANS[2]), "openpi": (through_openpi, PLANS[3])}


def runs(wrapper: str, seeds: list[int]) -> Iterator[bool]:
    """Prints a row for each run, which succeeds if the monitor and the simulator both say so."""
    run, plan = WRAPPERS[wrapper]
    names = {step.instruction: step.name for step in plan.steps}
    with LiberoEnv(plan) as libero:
        for seed in seeds:
            for faults in ([], [injection(plan, Fault.DROP, 0)]):
                condition = "drop" if faults else "clean"
                script = ScriptedPolicy(libero.scene, plan, seed, faults)
                said, true = run(libero, plan, script, seed), libero.scene.succeeded()
                prompts = " > ".join(names[prompt] for prompt in script.prompts)
                times = f"{libero.goal_s:.2f}", f"{libero.time_s:.2f}"
                cells = wrapper, plan.name, seed, condition, said, true, *times, prompts
                print("|", " | ".join(map(str, cells)), "|", flush=True)
                yield said and true


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=numbers_from, default="1200-1202")
    parser.add_argument("--wrappers", nargs="+", choices=WRAPPERS, default=list(WRAPPERS))
    args = parser.parse_args()
    print("| Wrapper | Task | Seed | Run | Monitor | Simulator | Goal, s | End, s | Prompts |")
    print("|---" * 9 + "|")
    outcomes = {wrapper: list(runs(wrapper, args.seeds)) for wrapper in args.wrappers}
    counts = {name: {"runs": len(its), "successes": sum(its)} for name, its in outcomes.items()}
    print(json.dumps(counts))
    sys.exit(not all(map(all, outcomes.values())))


if __name__ == "__main__":
    main()

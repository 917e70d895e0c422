"""A Gymnasium environment whose success is the monitor's verdict. See docs/integrations.md."""

import math
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

from stageguard_ros.api import StageGuardError, StageMonitor, Update

try:
    import gymnasium as gym
except ImportError as error:
    raise ImportError(f"{error}; install StageGuard's `gymnasium` extra") from error

__all__ = ["MonitoredEnv"]


class MonitoredEnv(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Ends an episode when the plan is finished, and puts the active stage in `info`.

    It loads a `monitor` of its own, so the members of a vector environment never share one.

    Args:
        env: The environment to watch.
        control_hz: Its steps per second. The monitor's time is the step count over this.
        sensors: From an observation to the `images`, `joints` and `signals` of `StageMonitor.step`.
            By default, the observation is a dictionary that holds all of them by name.
        progress_reward: Replace the reward with the change in the task's progress.
        grace_s: How long to keep stepping `env` after it terminates, for the monitor to confirm
            a success. Only for an environment that can go on, as LIBERO's can.
        settings: The arguments of `StageMonitor.load`, such as `model` and `task`.
    """

    _env_last_step: float  # At which `env` first terminated, and infinite until then.

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        control_hz: float,
        sensors: Callable[[Any], Mapping[str, Any]] | None = None,
        progress_reward: bool = False,
        grace_s: float = 0.0,
        **settings: Any,
    ) -> None:
        if not 0 < control_hz < math.inf:
            raise StageGuardError(f"control_hz is {control_hz}; give the steps per second")
        if not grace_s >= 0:
            raise StageGuardError(f"grace_s is {grace_s}; give 0 or more seconds")
        gym.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,  # `sensors` may be a method of the robot itself.
            control_hz=control_hz,
            sensors=sensors,
            progress_reward=progress_reward,
            grace_s=grace_s,
            **settings,
        )
        gym.Wrapper.__init__(self, env)
        self.monitor = StageMonitor.load(**settings)
        self._control_hz, self._grace_s = control_hz, grace_s
        self._sensors = sensors or (lambda seen: {"images": seen, "joints": seen, "signals": seen})
        self._progress_reward = progress_reward
        self._begin()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.monitor.reset()
        self._begin()
        return observation, _info(self._judge(observation), info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        update = self._judge(observation)
        info = _info(update, info) | {"env_reward": reward, "env_terminated": bool(terminated)}
        if terminated:
            self._env_last_step = min(self._env_last_step, self._steps)
        overtime_s = (self._steps - self._env_last_step) / self._control_hz
        if self._progress_reward:
            reward = self._earned(update)
        elif overtime_s > 0:  # Or a sparse reward would be paid again at every step of the grace.
            reward = 0.0
        ended = update.finished or overtime_s >= self._grace_s
        return observation, reward, ended, truncated, info

    def close(self) -> None:
        self.monitor.close()
        super().close()

    def _begin(self) -> None:
        self._steps, self._env_last_step, self._paid = 0, math.inf, 0.0

    def _judge(self, observation: Any) -> Update:
        time_s = self._steps / self._control_hz
        return self.monitor.step(**self._sensors(observation), time_s=time_s)

    def _earned(self, update: Update) -> float:
        """What changed unseen is settled later, so undoing a stage out of sight earns nothing."""
        if update.state == "unknown":
            return 0.0
        paid, self._paid = self._paid, update.task_progress
        return self._paid - paid


def _info(update: Update, own: dict[str, Any]) -> dict[str, Any]:
    verdict = {"env_is_success": bool(own["is_success"])} if "is_success" in own else {}
    return {
        **own,
        **verdict,
        "is_success": update.finished,
        "stage": update.stage,
        "instruction": update.instruction,
        "task_progress": update.task_progress,
        "transitions": update.transitions,
        "monitor_state": update.state,
        "monitor_reason": update.reason,
    }

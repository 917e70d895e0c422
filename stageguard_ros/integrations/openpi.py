"""An openpi policy whose prompt follows the monitor's stage. See docs/integrations.md."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from stageguard_ros.api import StageMonitor

try:
    from openpi_client.base_policy import BasePolicy
except ImportError as error:
    raise ImportError(f"{error}; install StageGuard's `openpi` extra") from error

__all__ = ["MonitoredPolicy"]


class MonitoredPolicy(BasePolicy):
    """Prompts `policy` with the active stage's instruction, and adds `stageguard` to its result.

    Call `infer` at every control step, with any `ActionChunkBroker` inside this wrapper.

    Args:
        policy: The policy to prompt. It is reset whenever its prompt changes.
        monitor: It stays the caller's to close.
        sensors: From an observation to the arguments of `StageMonitor.step`. By default, the
            observation holds cameras, joints and signals by name, and the time is now. In a
            simulator, give one that returns the simulated `time_s`.
    """

    def __init__(
        self,
        policy: BasePolicy,
        monitor: StageMonitor,
        *,
        sensors: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
    ) -> None:
        self._policy, self._monitor = policy, monitor
        self._sensors = sensors or (lambda obs: {"images": obs, "joints": obs, "signals": obs})
        self._prompt = ""

    def infer(self, obs: dict[str, Any]) -> dict[str, Any]:
        update = self._monitor.step(**self._sensors(obs))
        # A finished plan has no instruction, and the last one lets the policy end its motion.
        prompt = update.instruction or self._prompt or self._monitor.instruction
        if self._prompt and prompt != self._prompt:
            self._policy.reset()  # A broker drops the rest of the chunk for the old prompt.
        self._prompt = prompt
        result = self._policy.infer({**obs, "prompt": prompt})
        # Plain values, which openpi's server can send.
        return {**result, "stageguard": {**asdict(update), "finished": update.finished}}

    def reset(self) -> None:
        self._policy.reset()
        self._monitor.reset()
        self._prompt = ""

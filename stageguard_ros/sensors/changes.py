"""Notices when a camera's stream changes under the monitor's feet."""

from stageguard_ros.core.samples import NS_PER_S

_JUMP_S = 1.0


class CameraChanges:
    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._resolution = ""
        self._last: tuple[int, float] | None = None

    def hear(self, size: str, stamp: int, now_s: float) -> list[str]:
        """`now_s` is on a steady clock."""
        changes = []
        if size and self._resolution and size != self._resolution:
            changes.append(f"{self._topic} changed resolution from {self._resolution} to {size}")
        self._resolution = size or self._resolution
        if self._last and stamp:
            step_s = (stamp - self._last[0]) / NS_PER_S
            if not -_JUMP_S < step_s < now_s - self._last[1] + _JUMP_S:
                changes.append(f"the stamps of {self._topic} jumped by {step_s:+.1f} s")
        self._last = (stamp, now_s) if stamp else None
        return changes

"""Which cause a live view shows, and the frames of its moment."""

import math
from dataclasses import dataclass, replace

from stageguard_ros.core.causes import Diagnosis
from stageguard_ros.core.events import Kind, State, Update
from stageguard_ros.core.samples import Frame

# An executor arms a stage again within milliseconds, which ends its cause before anyone saw it.
_LINGER_S = 3.0


@dataclass(frozen=True)
class ShownCause:
    """`wording` is the learned one of its stage. The `frames` are not decoded yet."""

    diagnosis: Diagnosis
    wording: str
    frames: tuple[Frame, ...]


class CauseFollower:
    """Give it every update, in order."""

    def __init__(self) -> None:
        self._episode_id = ""
        self._frames: tuple[Frame, ...] = ()
        self._latest: ShownCause | None = None
        self._until_s = -math.inf

    def follow(self, update: Update) -> ShownCause | None:
        status, diagnosis = update.status, update.diagnosis
        self._frames = update.frames or self._frames
        if status.episode_id != self._episode_id or status.state is State.FINISHED:
            self._episode_id, self._latest = status.episode_id, None
        for event in update.transitions:
            if event.diagnosis:
                self._keep(event.diagnosis, update)
                self._until_s = event.time_s + _LINGER_S
            elif event.kind in (Kind.ADVANCE, Kind.RESUME):
                self._until_s = -math.inf
        if diagnosis and not diagnosis.is_tentative:
            self._keep(diagnosis, update)
        elif status.time_s >= self._until_s:
            self._latest = None
        return None if status.state is State.UNKNOWN else self._latest

    def _keep(self, diagnosis: Diagnosis, update: Update) -> None:
        task, latest = update.checkpoint.task, self._latest
        wording = task.leaves[task.index(diagnosis.stage)].wording
        if latest and latest.diagnosis.time_s == diagnosis.time_s:
            self._latest = replace(latest, diagnosis=diagnosis, wording=wording)
        else:
            self._latest = ShownCause(diagnosis, wording, self._frames)

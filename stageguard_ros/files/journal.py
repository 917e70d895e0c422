"""The record of transitions that outlives the node."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Kind, Transition
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.tracking.tracker import Checkpoint, new_episode_id
from stageguard_ros.files.atomic import write_json

JOURNAL_VERSION = 1
TRANSITIONS_KEPT = 100


@dataclass(frozen=True)
class Recovery:
    """Where to carry on, and the transitions that consumers may not have received."""

    checkpoint: Checkpoint
    undelivered: tuple[Transition, ...] = ()
    warning: str = ""


class Journal:
    """The tracker's checkpoint and the episode's latest transitions, in one file."""

    def __init__(self, path: Path, configured_task: Task) -> None:
        self._path = path
        self._lock = FileLock(f"{path}.lock", thread_local=False)
        self._configured_task = configured_task
        self._checkpoint: Checkpoint | None = None
        self._transitions: tuple[Transition, ...] = ()

    def __enter__(self) -> Journal:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise StageGuardError(
                f"another monitor is using {self._path}; stop it, or give this one a namespace"
            ) from error
        except OSError as error:
            raise StageGuardError(
                f"cannot keep a journal at {self._path} ({error.strerror}); set `journal`"
            ) from error
        return self

    def __exit__(self, *_: object) -> None:
        # If this write fails, the next start repeats the last events, which is harmless.
        with suppress(OSError):
            if self._checkpoint:
                self._write(self._checkpoint, closed=True)
        self._lock.release()

    def recover(self) -> Recovery | None:
        if not self._path.exists():
            return None
        try:
            data = json.loads(self._path.read_bytes())
            if data["version"] > JOURNAL_VERSION:
                raise StageGuardError("written by a newer StageGuard")
            saved = data["checkpoint"]
            checkpoint = Checkpoint(**{**saved, "task": Task.from_dict(saved["task"])})
            transitions = [Transition(**{**t, "kind": Kind(t["kind"])}) for t in data["events"]]
            same_job = Task.from_dict(data["configured_task"]) == self._configured_task
            settled = data["closed"] and not checkpoint.mid_task
        except (ValueError, KeyError, TypeError, StageGuardError) as error:
            return self._set_aside(error)
        if settled or not same_job:
            return Recovery(replace(checkpoint, mid_task=False))
        self._transitions = tuple(transitions)
        return Recovery(checkpoint, self._transitions)

    def record(self, checkpoint: Checkpoint, transitions: tuple[Transition, ...]) -> None:
        """Make these durable. It costs nothing when nothing has changed."""
        if checkpoint != self._checkpoint:
            kept = (*self._transitions, *transitions)[-TRANSITIONS_KEPT:]
            self._transitions = tuple(t for t in kept if t.episode_id == checkpoint.episode_id)
            self._write(checkpoint, closed=False)
            self._checkpoint = checkpoint

    def _write(self, checkpoint: Checkpoint, closed: bool) -> None:
        data = {
            "version": JOURNAL_VERSION,
            "closed": closed,
            "configured_task": self._configured_task.to_dict(),
            "checkpoint": {**vars(checkpoint), "task": checkpoint.task.to_dict()},
            "events": [asdict(transition) for transition in self._transitions],
        }
        write_json(self._path, data)

    def _set_aside(self, error: Exception) -> Recovery:
        """Nothing is known of the last run, so assume that it stopped in mid-task."""
        episode_id = new_episode_id()
        kept = self._path.rename(self._path.with_suffix(f".{episode_id}.unreadable"))
        return Recovery(
            Checkpoint(self._configured_task, episode_id, 0, 0, 0, mid_task=True),
            warning=f"the journal is unreadable ({error}); it was kept as {kept}",
        )

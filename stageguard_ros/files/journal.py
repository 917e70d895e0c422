"""The record of transitions that outlives the node."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.events import Checkpoint, Transition
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import NS_PER_S
from stageguard_ros.core.tracking.tracker import unique_id
from stageguard_ros.files.atomic import write_json
from stageguard_ros.files.stored import DAMAGED, from_stored, to_stored

JOURNAL_VERSION = 1
TRANSITIONS_KEPT = 100


@dataclass(frozen=True)
class Recovery:
    """Where to carry on, and the transitions that consumers may not have received.

    There is an `id_token` where events may have been published that the journal knows nothing of.
    """

    checkpoint: Checkpoint
    undelivered: tuple[Transition, ...]
    id_token: str
    warning: str


@dataclass(frozen=True)
class _Contents:
    closed: bool
    configured_task: Task
    checkpoint: Checkpoint
    events: tuple[Transition, ...] = ()
    id_token: str = ""


class Journal:
    """The tracker's checkpoint and the episode's latest transitions, in one file.

    Call `recover` first. One thread may then `add` while another is in `flush`.
    """

    def __init__(self, path: Path, configured_task: Task) -> None:
        self._path = path
        self._lock = FileLock(f"{path}.lock", thread_local=False)
        start = Checkpoint(configured_task, unique_id(), 0, 0, 0, mid_task=False)
        self._is_settled = True  # False until the events of a process that died have been repeated.
        self._contents = self._written = _Contents(True, configured_task, start)

    def __enter__(self) -> Journal:
        try:
            if self._path.exists() and not self._path.is_file():  # It would be moved aside.
                raise StageGuardError(f"{self._path} is no file; set `journal` to a file's path")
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
        self._contents = replace(self._contents, closed=self._is_settled)
        with suppress(OSError):  # The next start then repeats the last events, which is harmless.
            self.flush()
        self._lock.release()

    def recover(self) -> Recovery:
        found, warning = self._read()
        task, checkpoint, events = self._contents.configured_task, found.checkpoint, found.events
        if checkpoint.origin_ns is None and events and (last := events[-1]).stamp_ns:
            origin_ns = last.stamp_ns - round(last.time_s * NS_PER_S)  # An older journal has none.
            checkpoint = replace(checkpoint, origin_ns=origin_ns, time_s=last.time_s)
        if (found.closed and not checkpoint.mid_task) or found.configured_task != task:
            checkpoint, events = replace(checkpoint, mid_task=False), ()
        self._is_settled = found.closed
        is_whole = found.closed and not (found.id_token and checkpoint.mid_task)
        self._contents = _Contents(False, task, checkpoint, events, "" if is_whole else unique_id())
        try:
            self.flush()
        except OSError:  # So no later process can learn of this one's events.
            self._contents = replace(self._contents, id_token=unique_id())
        return Recovery(checkpoint, events, self._contents.id_token, warning)

    def add(self, checkpoint: Checkpoint, transitions: tuple[Transition, ...]) -> None:
        kept = (*self._contents.events, *transitions)[-TRANSITIONS_KEPT:]
        events = tuple(event for event in kept if event.episode_id == checkpoint.episode_id)
        self._contents = replace(self._contents, checkpoint=checkpoint, events=events)
        self._is_settled = True

    def flush(self) -> None:
        """Make what was added durable. It costs nothing when nothing has changed."""
        if (contents := self._contents) != self._written:
            write_json(self._path, to_stored(contents, JOURNAL_VERSION))
            self._written = contents

    def _read(self) -> tuple[_Contents, str]:
        try:
            data = json.loads(self._path.read_bytes())
            return from_stored(data, _Contents, JOURNAL_VERSION, "it"), ""
        except FileNotFoundError:
            return self._contents, ""
        except (*DAMAGED, StageGuardError) as error:
            # Nothing is known of the last run, so assume that it stopped in mid-task.
            unknown = replace(self._contents.checkpoint, mid_task=True)
            kept = self._path.rename(self._path.with_suffix(f".{unknown.episode_id}.unreadable"))
            warning = f"the journal is unreadable ({error}); it was kept as {kept}"
            return replace(self._contents, closed=False, checkpoint=unknown), warning

"""What the API hands out: plain values, which print, compare and serialise as they read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stageguard_ros.core import events
from stageguard_ros.core.plan.precedence import leaf_name
from stageguard_ros.core.samples import Pixels


@dataclass(frozen=True)
class Transition:
    """Something that happened once, `time_s` seconds after the episode's first step.

    `kind` is advance, regress, stall, resume, timeout, blind or sighted. A regress, a stall and a
    timeout have a `cause`, such as dropped. For the other kinds it is empty. `repetition` counts
    the times of a repeated stage from 1, and is 0 for any other.
    """

    time_s: float
    kind: str
    stage: str
    cause: str = ""
    reason: str = ""
    repetition: int = 0

    def __str__(self) -> str:
        leaf = leaf_name(self.stage, self.repetition)
        details = "  ".join(filter(None, (leaf, self.cause, self.reason)))
        return f"{self.time_s:7.1f} s  {self.kind:<8} {details}".rstrip()


@dataclass(frozen=True)
class Update:
    """Where the plan stands, and the `transitions` since the update before.

    `state` is unknown, idle, tracking, stalled or finished, and `reason` says why it is unknown,
    or what holds an advance back. `stage` and its `instruction` are empty once the plan is
    finished. Progress runs from 0 to 1. `needs_skill` says that the monitor can see and has seen
    the stage not done, so acting only on it never starts a stage that is done already.
    """

    transitions: tuple[Transition, ...]
    state: str
    stage: str
    instruction: str
    stage_progress: float
    task_progress: float
    reason: str
    needs_skill: bool

    @property
    def finished(self) -> bool:
        """Whether the whole plan is done. False while the monitor cannot tell."""
        return self.state == events.State.FINISHED


class Step(NamedTuple):
    """One moment of a recording, as the arguments of `StageMonitor.step`."""

    images: dict[str, Pixels]
    joints: dict[str, float]
    time_s: float


@dataclass(frozen=True)
class Run:
    """One try at the task in a recording. Times count from the recording's start.

    `outcome` is success, failed, unknown, or not_started for a scene that was only set up again.
    `stage` is where an unfinished run ended, and `cause` is why a failed one did.
    """

    episode: int | str
    outcome: str
    stage: str
    cause: str
    start_s: float
    end_s: float
    transitions: tuple[Transition, ...]


@dataclass(frozen=True)
class Audit:
    """The `runs` of all episodes, in order. `errors` says why an episode has none."""

    runs: tuple[Run, ...]
    errors: Mapping[int | str, str]


def transition_of(event: events.Transition) -> Transition:
    cause = event.diagnosis.cause.value if event.diagnosis else ""
    details = cause, event.reason, event.repetition
    return Transition(event.time_s, event.kind.value, event.stage, *details)

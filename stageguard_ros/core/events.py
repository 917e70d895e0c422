"""What the monitor says: transitions, which happen once, and its status, which is always there."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from stageguard_ros.core.causes import Diagnosis, Region
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.plan.cursor import Cursor
from stageguard_ros.core.plan.precedence import leaf_name
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Frame

NEVER_SEEN_DONE = "never seen done"


class Kind(str, Enum):
    ADVANCE = "advance"
    REGRESS = "regress"
    STALL = "stall"
    RESUME = "resume"
    TIMEOUT = "timeout"
    BLIND = "blind"
    SIGHTED = "sighted"


class State(str, Enum):
    UNKNOWN = "unknown"
    IDLE = "idle"
    TRACKING = "tracking"
    STALLED = "stalled"
    FINISHED = "finished"


@dataclass(frozen=True)
class Verdict:
    """A student's answer for one stage: the probability that it is done, and its progress.

    A student that has learned process questions also scores the words as an `option` of one.
    `region` is the part of the view that speaks most against the stage.
    """

    done: float
    progress: float
    option: float | None = None
    region: Region | None = None


@dataclass(frozen=True)
class Prediction:
    """A verdict for each stage that was asked about, by index, or an abstention's `problem`.

    A `transient` problem makes the monitor blind only if it lasts or keeps coming back.
    `seen` is how likely each stage is done by the present frames alone, asked about or not.
    `travel` is the robot's so far, and `usual_travel` what each stage takes in a demonstration.
    """

    verdicts: Mapping[int, Verdict] = field(default_factory=dict)
    moving: bool = True
    problem: str = ""
    transient: bool = False
    view: WindowView[Floats] | None = None
    traits: Mapping[str, str] = field(default_factory=dict)
    seen: Mapping[int, float] = field(default_factory=dict)
    travel: float = 0.0
    usual_travel: Mapping[int, float] = field(default_factory=dict)
    openings: tuple[float, ...] = ()  # Of each gripper, from 0 for closed to 1.
    empty_handed: tuple[int, ...] = ()  # Picks whose object would fit no gripper's opening.
    wrists_alone: bool = False  # No camera is fixed.


@dataclass(frozen=True)
class Transition:
    """One event. `active_stage` is where the plan stands after it, or empty once finished.

    `token` sets its id apart where an earlier process may have used the same sequence number.
    A regress, a stall and a timeout have a `diagnosis`. `repetition` counts the times of a
    repeated stage from 1, and is 0 for any other.
    """

    episode_id: str
    sequence: int
    attempt: int
    kind: Kind
    stage: str
    active_stage: str
    time_s: float
    stamp_ns: int
    probability: float
    reason: str
    token: str = ""
    diagnosis: Diagnosis | None = None
    repetition: int = 0

    @property
    def leaf(self) -> str:
        return leaf_name(self.stage, self.repetition)

    @property
    def id(self) -> str:
        return ":".join(filter(None, (self.episode_id, self.token, str(self.sequence))))

    def describe(self) -> str:
        cause = self.diagnosis.cause.value if self.diagnosis else ""
        details = "  ".join(filter(None, (self.leaf, cause, self.reason)))
        return f"{self.time_s:7.1f} s  {self.kind.value:<8} {details}".rstrip()


def cursors_after(task: Task, events: Iterable[Transition]) -> Iterator[tuple[float, Cursor]]:
    """The time of each advance and regress of one followed run, and where the plan then stood."""
    cursor = Cursor(task)
    for event in (each for each in events if each.kind in (Kind.ADVANCE, Kind.REGRESS)):
        move = cursor.advanced if event.kind is Kind.ADVANCE else cursor.undone
        yield event.time_s, (cursor := move(task.index(event.leaf)))


@dataclass(frozen=True)
class Status:
    """Where the plan stands. `stamp_ns` is that of the newest frame used, or 0 before any."""

    episode_id: str
    attempt: int
    state: State
    reason: str
    task: str
    stage: str
    stage_index: int
    stage_count: int
    stage_progress: float
    task_progress: float
    probability: float
    time_s: float
    stamp_ns: int

    def describe(self) -> tuple[str, str]:
        """A headline, and the detail."""
        stage = (
            f": {self.stage} ({self.stage_index + 1} of {self.stage_count})" if self.stage else ""
        )
        numbers = f"progress {self.stage_progress:.0%}, done {self.probability:.0%}"
        is_judging = self.state in (State.TRACKING, State.STALLED)
        return self.state.value + stage, self.reason or (numbers if is_judging else "")


@dataclass(frozen=True)
class Checkpoint:
    """What must outlive the process for ids and times to carry on, and a restart to be noticed."""

    task: Task
    episode_id: str
    sequence: int
    attempt: int
    position: int
    mid_task: bool
    origin_ns: int | None = None
    time_s: float = field(default=0.0, compare=False)  # A change of it alone is worth no write.
    done: tuple[int, ...] = ()  # Where the position leaves it open, as in a group of any order.


@dataclass(frozen=True)
class Update:
    """The outcome of a decision or, with no `prediction`, of an abstention or a command.

    `taken_up_s` is the steady time at which a live monitor began its latest decision.
    `diagnosis` is why the run would have failed if it ended now. A finished one has none.
    `checks` says whether each stage's end state is true now, or None if the monitor cannot tell.
    `needs_skill` is whether the armed stage has been seen not done, so that its skill may start.
    """

    status: Status
    transitions: tuple[Transition, ...]
    checkpoint: Checkpoint
    prediction: Prediction | None = field(default=None, compare=False)
    frames: tuple[Frame, ...] = field(default=(), compare=False)
    taken_up_s: float = -math.inf
    diagnosis: Diagnosis | None = None
    checks: Mapping[str, bool | None] = field(default_factory=dict, compare=False)
    needs_skill: bool = field(default=False, compare=False)

    @property
    def decided(self) -> bool:
        return self.prediction is not None

    @property
    def view(self) -> WindowView[Floats] | None:
        return self.prediction.view if self.prediction else None

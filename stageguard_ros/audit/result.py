"""What auditing one episode yields. It is stored as JSON, and all reports are made from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from stageguard_ros.core.causes import Diagnosis
from stageguard_ros.core.events import Status, Transition
from stageguard_ros.core.explanations import Explanation, explain
from stageguard_ros.core.plan.task import Task
from stageguard_ros.evaluation.cuts import Cut

RESULT_VERSION = 1


@dataclass(frozen=True)
class Still:
    """A small JPEG of each camera, in base64."""

    time_s: float
    images: Mapping[str, str]


@dataclass(frozen=True)
class Result:
    """Times count from the recording's start, which the recorder's clock put at `start_ns`."""

    start_ns: int
    statuses: tuple[Status, ...]
    transitions: tuple[Transition, ...]
    stills: tuple[Still, ...]
    warnings: tuple[str, ...]
    backend: str
    wordings: Mapping[str, str]  # What the student said, by the id of the transition.
    # Why each unfinished run was not done when it ended, by its episode id.
    diagnoses: Mapping[str, Diagnosis] = field(default_factory=dict)
    # A demonstration's images, as in a `Still`, of each stage that has a diagnosis.
    done_stills: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    cut: Cut = Cut.NONE

    @property
    def duration_s(self) -> float:
        return self.statuses[-1].time_s

    @property
    def known_until_s(self) -> float:
        """The last status holds for the frames after it, unless those were lost."""
        return math.inf if self.cut is Cut.NONE else self.duration_s

    def explain(self, event: Transition, task: Task) -> Explanation:
        return explain(event, task, self.wordings.get(event.id, ""))

    def renamed(self, name: str) -> "Result":
        """As if the recording had been audited as `name`, with which all of its ids begin."""
        old = self.statuses[0].episode_id
        if old == name:
            return self

        def rename(text: str) -> str:
            return name + text.removeprefix(old)

        return replace(
            self,
            statuses=tuple(replace(s, episode_id=rename(s.episode_id)) for s in self.statuses),
            transitions=tuple(
                replace(t, episode_id=rename(t.episode_id)) for t in self.transitions
            ),
            wordings={rename(key): text for key, text in self.wordings.items()},
            diagnoses={rename(key): each for key, each in self.diagnoses.items()},
        )

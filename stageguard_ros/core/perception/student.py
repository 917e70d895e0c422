"""What the monitor needs from a student."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.perception.lpu import WindowView
from stageguard_ros.core.perception.multiple_choice import Trait
from stageguard_ros.core.perception.verification import Sight
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.samples import Floats, Frame, Pixels
from stageguard_ros.core.settings import Thresholds


@dataclass(frozen=True)
class Encoded:
    """One moment's `tokens`, which the window caches, and the verifier's `sights` of it."""

    tokens: Floats
    sights: Mapping[str, Sight] = field(default_factory=dict)


class Student(Protocol):
    spec: InputSpec
    thresholds: Thresholds
    rate_hz: float  # The decision rate that it was trained and calibrated at.
    traits: tuple[Trait, ...]

    def read(self, task: Task) -> Task:
        """The plan, with the learned wording that each stage is `read_as`, or why it has none."""

    def check(self, task: Task) -> list[str]:
        """Warnings about `task`. Raises if the student cannot be asked about it at all."""

    def prepare(self, frame: Frame) -> Pixels:
        """The frame in RGB, shrunk to the student's square, whose side is a multiple of 16."""

    def encode(self, images: Pixels) -> Encoded:
        """From one prepared image of each camera.

        Raises if a view is unlike any that the student was trained on.
        """

    def judge(self, view: WindowView[Floats], instructions: Sequence[str]) -> list[Verdict]:
        """One verdict for each instruction."""

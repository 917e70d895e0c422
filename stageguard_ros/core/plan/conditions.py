"""Conditions on joints, which must hold before a stage may count as done."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import Fields
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.robot import Robot

_HALF_OPEN = 0.5


@dataclass(frozen=True)
class Condition:
    """Bounds in the bundle's units, or for a gripper, a `state` of open or closed."""

    joint: str
    state: str = ""
    above: float | None = None
    below: float | None = None

    @property
    def task_version(self) -> int:
        """The oldest format of a task file that has such a condition."""
        return 1

    def unknown(self, readings: Mapping[str, float]) -> str:
        """Why it can be neither true nor false now, or nothing. Ask this before `holds`."""
        return "" if self.joint in readings else f"no fresh reading of {self.joint}"

    def holds(self, joints: Mapping[str, float]) -> bool:
        value = joints[self.joint]
        if self.state:
            return (value >= _HALF_OPEN) == (self.state == "open")
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )

    def describe(self) -> str:
        bounds = [f"{side} {value:g}" for side, value in self._bounds().items()]
        return f"{self.joint} is {self.state or ' and '.join(bounds)}"

    def check(self, spec: InputSpec, robot: Robot) -> None:
        if self.joint not in spec.joint_names:
            raise StageGuardError(
                f"its condition names '{self.joint}', but the student's joints are "
                f"{listing(spec.joint_names)}; use one of them, or train with that joint"
            )
        if self.state and spec.joint_names.index(self.joint) not in spec.grippers:
            raise StageGuardError(
                f"'{self.joint}' is no gripper, so it is never {self.state}; use 'above' or "
                "'below', or train with it under 'grippers' in a robot file"
            )

    @classmethod
    def parse(cls, joint: str, data: object, parent: Fields, stage: str) -> Condition:
        joint, where = str(joint).strip(), f"the condition on '{joint}' in stage '{stage}'"
        if isinstance(data, str) and (state := data.strip().lower()) in ("open", "closed"):
            return cls(joint, state)
        fields = parent.child(data if isinstance(data, Mapping) else {}, where, ("above", "below"))
        above, below = (fields.number(k) if k in fields else None for k in ("above", "below"))
        if above is None and below is None:
            raise StageGuardError(f"{where} must be open, closed, or bounds as in {{above: 0.5}}")
        if above is not None and below is not None and above >= below:
            raise StageGuardError(f"{where} can never hold; make 'above' less than 'below'")
        return cls(joint, "", above, below)

    def to_data(self) -> object:
        return self.state or self._bounds()

    def _bounds(self) -> dict[str, float]:
        bounds = {"above": self.above, "below": self.below}
        return {side: value for side, value in bounds.items() if value is not None}

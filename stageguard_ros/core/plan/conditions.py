"""Conditions on joints and signals, which must hold before a stage may count as done."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import Fields, to_truth
from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Readings
from stageguard_ros.core.signals import EFFORT, NO_EFFORTS

_HALF = 0.5  # Between closed and open, and between false and true.


@dataclass(frozen=True)
class Condition:
    """Bounds, a gripper's `state` of open or closed, a `truth`, or a code that a signal `equals`.

    `joint` names a joint, whose position is in the bundle's units, or a signal.
    """

    joint: str
    state: str = ""
    above: float | None = None
    below: float | None = None
    truth: bool | None = None
    equals: int | None = None

    @property
    def task_version(self) -> int:
        """The oldest format of a task file that has such a condition."""
        is_plain = self.truth is None and self.equals is None and not self.joint.endswith(EFFORT)
        return 1 if is_plain else 2

    def unknown(self, readings: Mapping[str, float]) -> str:
        """Why it can be neither true nor false now, or nothing. Ask this before `holds`."""
        if self.joint in readings:
            return ""
        problem = readings.problems.get(self.joint) if isinstance(readings, Readings) else None
        if not problem and self.joint.endswith(EFFORT):
            problem = NO_EFFORTS
        return f"cannot read {self.joint}: {problem or 'it has no fresh value; check its source'}"

    def holds(self, readings: Mapping[str, float]) -> bool:
        value = readings[self.joint]
        if self.state:
            return (value >= _HALF) == (self.state == "open")
        if self.truth is not None:
            return (value >= _HALF) == self.truth
        if self.equals is not None:
            return value == self.equals
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )

    def describe(self) -> str:
        bounds = [f"{side} {value:g}" for side, value in self._bounds().items()]
        return f"{self.joint} is {' and '.join(bounds) or str(self.to_data()).lower()}"

    def check(self, spec: InputSpec, robot: Robot) -> None:
        name, joints = self.joint, spec.joint_names
        if name not in (*joints, *robot.efforts(joints), *robot.signals):
            declared = f" and the signals {listing(robot.signals)}" if robot.signals else ""
            raise StageGuardError(
                f"its condition names '{name}', but the student's joints are {listing(joints)}"
                f"{declared}; use one of them or a joint's {EFFORT}, or declare it under "
                "'signals' in a robot file"
            )
        if name in joints and name in robot.signals:
            raise StageGuardError(f"'{name}' is both a joint and a signal; rename the signal")
        is_gripper = name in joints and joints.index(name) in spec.grippers
        if self.state and not is_gripper:
            fix = "train with it under 'grippers' in a robot file"
            raise StageGuardError(
                f"'{name}' is no gripper, so it is never {self.state}; use 'above' or "
                f"'below', or {fix if name in joints else 'true or false'}"
            )
        if self.truth is not None and is_gripper:
            raise StageGuardError(f"'{name}' is a gripper; use open, closed, 'above' or 'below'")
        if self.equals is not None and name not in robot.signals:
            raise StageGuardError(
                f"'{name}' is seldom exactly {self.equals}; use 'above' or 'below'"
            )

    @classmethod
    def parse(cls, joint: str, data: object, parent: Fields, stage: str) -> Condition:
        joint, where = str(joint).strip(), f"the condition on '{joint}' in stage '{stage}'"
        if isinstance(data, str) and (state := data.strip().lower()) in ("open", "closed"):
            return cls(joint, state)
        if isinstance(data, str | int):
            if (truth := to_truth(data)) is not None:
                return cls(joint, truth=truth)
            if re.fullmatch(r"[-+]?\d{1,15}", str(data).strip()):
                return cls(joint, equals=int(data))
        fields = parent.child(data if isinstance(data, Mapping) else {}, where, ("above", "below"))
        above, below = (fields.number(k) if k in fields else None for k in ("above", "below"))
        if above is None and below is None:
            raise StageGuardError(
                f"{where} must be open, closed, or bounds as in {{above: 0.5}}, or for a signal "
                "true, false or a whole number"
            )
        if above is not None and below is not None and above >= below:
            raise StageGuardError(f"{where} can never hold; make 'above' less than 'below'")
        return cls(joint, "", above, below)

    def to_data(self) -> object:
        if self.truth is not None:
            return self.truth
        return self.state or self._bounds() or self.equals

    def _bounds(self) -> dict[str, float]:
        bounds = {"above": self.above, "below": self.below}
        return {side: value for side, value in bounds.items() if value is not None}

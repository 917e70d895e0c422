"""The robot file: where a robot's signals are found, and how they map to a bundle's."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.fields import Fields
from stageguard_ros.core.limits import MAX_SIGNALS
from stageguard_ros.core.overrides import Overrides
from stageguard_ros.core.signals import EFFORT, SignalSource

ROBOT_VERSION = 2  # It adds `signals` and `recordings`. A robot with neither is stored as 1.

_TO_SI = {"rad": 1.0, "deg": math.pi / 180, "m": 1.0, "mm": 1e-3}


@dataclass(frozen=True)
class CameraSource:
    """A camera's topic (live and in bags) and its column (in data sets)."""

    topic: str = ""
    column: str = ""


@dataclass(frozen=True)
class JointSource:
    """The robot's own name for a joint, and the conversion of its values."""

    source: str
    unit: str = "rad"
    sign: float = 1.0
    offset: float = 0.0

    def convert(self, value: float) -> float:
        return self.sign * _TO_SI[self.unit] * value + self.offset


@dataclass(frozen=True)
class Gripper:
    """What the robot reports for a gripper's joint at either end, before any conversion."""

    open: float
    closed: float

    def opening(self, value: float) -> float:
        return (value - self.closed) / (self.open - self.closed)


@dataclass(frozen=True)
class Robot:
    """Every mapping is keyed by the bundle's names. What is left out is taken to match."""

    cameras: Mapping[str, CameraSource] = field(default_factory=dict)
    joints: Mapping[str, JointSource] = field(default_factory=dict)
    grippers: Mapping[str, Gripper] = field(default_factory=dict)
    joint_topics: tuple[str, ...] = ()
    joint_columns: tuple[str, ...] = ()
    arms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    signals: Mapping[str, SignalSource] = field(default_factory=dict)
    recordings: Overrides = field(default_factory=Overrides)

    def efforts(self, joints: Sequence[str]) -> dict[str, str]:
        """The signals that come with the states of `joints`, each with its joint."""
        named = {joint + EFFORT: joint for joint in joints}
        return {name: joint for name, joint in named.items() if name not in self.signals}

    def source_of(self, joint: str) -> str:
        return self.joints[joint].source if joint in self.joints else joint

    def convert(self, joint: str, value: float) -> float:
        """A reading in the bundle's terms: radians or metres, or from 0 (closed) to 1 (open)."""
        if joint in self.grippers:
            return self.grippers[joint].opening(value)
        return self.joints[joint].convert(value) if joint in self.joints else value

    def over(self, base: Robot) -> Robot:
        """This robot's entries, with those of `base` where it has none.

        It has neither's `recordings`, which were spent on opening the files.
        """
        return Robot(
            cameras={**base.cameras, **self.cameras},
            joints={**base.joints, **self.joints},
            grippers={**base.grippers, **self.grippers},
            joint_topics=self.joint_topics or base.joint_topics,
            joint_columns=self.joint_columns or base.joint_columns,
            arms=self.arms or base.arms,
            signals={**base.signals, **self.signals},
        )

    @classmethod
    def from_dict(cls, data: object, strict: bool = True) -> Robot:
        fields = Fields(data, "the robot file", ("version", *cls.__dataclass_fields__), strict)
        fields.require_version(ROBOT_VERSION)
        arms = Fields(fields.mapping("arms"), "'arms'", fields.mapping("arms"))
        if len(signals := fields.mapping("signals")) > MAX_SIGNALS:
            raise StageGuardError(f"there are more than {MAX_SIGNALS} signals; remove some")
        return cls(
            cameras={n: _parse_camera(fields, n) for n in fields.mapping("cameras")},
            joints={n: _parse_joint(fields, n) for n in fields.mapping("joints")},
            grippers={n: _parse_gripper(fields, n) for n in fields.mapping("grippers")},
            joint_topics=fields.texts("joint_topics"),
            joint_columns=fields.texts("joint_columns"),
            arms={name: arms.texts(name) for name in fields.mapping("arms")},
            signals={str(n).strip(): SignalSource.parse(n, s, fields) for n, s in signals.items()},
            recordings=Overrides.parse(fields),
        )

    def to_dict(self) -> dict[str, Any]:
        lists = {"joint_topics": [*self.joint_topics], "joint_columns": [*self.joint_columns]}
        arms = {name: [*joints] for name, joints in self.arms.items()}
        stored = {"version": 1, **asdict(self), **lists, "arms": arms}
        signals = {name: source.to_dict() for name, source in self.signals.items()}
        later = {"signals": signals, "recordings": self.recordings.to_dict()}
        stored = {key: value for key, value in stored.items() if key not in later}
        used = {key: value for key, value in later.items() if value}
        return stored | {"version": ROBOT_VERSION, **used} if used else stored


def _parse_camera(robot: Fields, name: str) -> CameraSource:
    data = robot.mapping("cameras")[name] or {}
    fields = robot.child(data, f"camera '{name}'", ("topic", "column"))
    return CameraSource(fields.text("topic", ""), fields.text("column", ""))


def _parse_joint(robot: Fields, name: str) -> JointSource:
    data = robot.mapping("joints")[name] or {}
    fields = robot.child(data, f"joint '{name}'", ("source", "unit", "sign", "offset"))
    unit, sign = fields.text("unit", "rad"), fields.number("sign", 1)
    if unit not in _TO_SI:
        raise StageGuardError(f"joint '{name}' has the unit '{unit}'; use {listing(_TO_SI)}")
    if sign not in (1, -1):
        raise StageGuardError(f"joint '{name}' has the sign {sign:g}; use 1 or -1")
    return JointSource(fields.text("source", name), unit, sign, fields.number("offset", 0))


def _parse_gripper(robot: Fields, name: str) -> Gripper:
    fields = robot.child(robot.mapping("grippers")[name], f"gripper '{name}'", ("open", "closed"))
    gripper = Gripper(fields.number("open"), fields.number("closed"))
    if gripper.open == gripper.closed:
        raise StageGuardError(f"gripper '{name}' reads the same open and closed; correct one")
    return gripper

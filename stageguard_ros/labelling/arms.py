"""Sorts a robot's joints into arms, each with the joints of its one gripper."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

import numpy as np

from stageguard_ros.core.errors import listing
from stageguard_ros.core.perception.angles import is_hand
from stageguard_ros.core.robot import Robot
from stageguard_ros.labelling.signals import Series, Signals

_ARM, _BODY = "arm", "body"

# Correlations: of joints that a linkage ties together, and of any two signals of one gripper.
_MIMIC, _SAME_GRIPPER = 0.99, 0.8
_FEWEST_JOINTS = 2

_log = logging.getLogger(__name__)

_Columns = Mapping[str, Series]


@dataclass(frozen=True)
class Arm:
    joints: list[str]
    fingers: list[str] = field(default_factory=list)


def find_arms(episodes: Sequence[Signals], robot: Robot) -> tuple[dict[str, Arm], list[str]]:
    """The arms by name, and the fingers of which nothing tells the arm."""
    first = episodes[0]
    columns = {name: np.concatenate([e.joints[name] for e in episodes]) for name in first.joints}
    named = [*first.given_grippers] or [name for name in columns if name in robot.grippers]
    hands = _hands(columns, named, robot)
    arms: dict[str, Arm] = {}
    for name in (name for name in columns if name not in hands):
        joints = arms.setdefault(_arm_of(name, robot), Arm([])).joints
        is_copy = any(np.array_equal(columns[name], columns[other]) for other in joints)
        if not (is_copy and np.ptp(columns[name])):
            joints.append(name)
    known = {name: arm for name, arm in arms.items() if name not in (_ARM, _BODY)}
    loose: list[str] = []
    for name in named or hands:
        (own.fingers if (own := known.get(_arm_of(name, robot))) else loose).append(name)
    grippers = _grippers(loose, columns) if first.given_grippers else [loose]
    if len(bare := [arm for arm in known.values() if not arm.fingers]) == len(grippers) > 1:
        for arm, fingers in zip(bare, grippers, strict=True):
            arm.fingers.extend(fingers)
        return arms, []
    joints = arms[_ARM].joints if _ARM in arms and not robot.arms else []
    order = [name for name in columns if name in (*joints, *hands)]
    if not (parts := _repeated(order, joints, loose) or _shared_out(order, joints, grippers)):
        return arms, loose
    numbered = {f"{_ARM} {number}": part for number, part in enumerate(parts, start=1)}
    for name, part in numbered.items():
        _log.info("Joints of %s: %s", name, listing(part.joints))
    return known | numbered, []


def _arm_of(joint: str, robot: Robot) -> str:
    if robot.arms:
        return next((arm for arm, joints in robot.arms.items() if joint in joints), _BODY)
    words = re.sub(r"([a-z])([A-Z])", r"\1 \2", joint).lower()
    side = re.search(r"(?<![a-z])(left|right|l|r)(?![a-z])", words)
    return {"l": "left arm", "r": "right arm"}[side[1][0]] if side else _ARM


def _correlation(a: Series, b: Series) -> float:
    """Of either sign, and 0 if one of them never moves."""
    return abs(float(np.corrcoef(a, b)[0, 1])) if np.ptp(a) and np.ptp(b) else 0.0


def _hands(columns: _Columns, named: Sequence[str], robot: Robot) -> list[str]:
    """Those that are named as a gripper, or like one, and those that mimic them."""
    known = [name for name in columns if name in named or is_hand(name)]
    sided = [name for name in columns if _arm_of(name, robot) != _ARM]
    # The left and right links of one gripper are no two arms: they all move as one.
    if not (known or robot.arms) and 1 < len(sided) < len(columns):
        is_linked = all(_correlation(columns[sided[0]], columns[n]) > _MIMIC for n in sided)
        known = sided * is_linked
    return [
        name
        for name, values in columns.items()
        if name in known or any(_correlation(values, columns[each]) > _MIMIC for each in known)
    ]


def _grippers(fingers: Sequence[str], columns: _Columns) -> list[list[str]]:
    """The fingers, grouped where they move together."""
    groups: list[list[str]] = []
    for name in fingers:
        alike = (g for g in groups if _correlation(columns[g[0]], columns[name]) > _SAME_GRIPPER)
        if group := next(alike, None):
            group.append(name)
        else:
            groups.append([name])
    return groups


def _repeated(order: Sequence[str], joints: Sequence[str], fingers: Sequence[str]) -> list[Arm]:
    """Where the columns are some joints and a hand, and then as many again."""
    runs = [[*run] for _, run in groupby(order, key=lambda name: name in joints)]
    pairs = [a + b for a, b in zip(runs[::2], runs[1::2], strict=False)]
    parts = [Arm([n for n in p if n in joints], [n for n in p if n in fingers]) for p in pairs]
    is_regular = len(runs) % 2 == 0 and len({len(part.joints) for part in parts}) == 1
    return parts if is_regular and _are_arms(parts) else []


def _shared_out(
    order: Sequence[str], joints: Sequence[str], grippers: Sequence[list[str]]
) -> list[Arm]:
    """A joint goes to the gripper that is named most like it, or else that follows it, or else
    each gripper in turn gets an equal share."""
    if len(grippers) < 2 or not joints:
        return []
    grippers = sorted(grippers, key=lambda fingers: order.index(fingers[0]))
    places = [order.index(fingers[0]) for fingers in grippers]
    stems = [re.sub(r"[0-9]+$", "", fingers[0].rpartition(":")[2]) for fingers in grippers]
    ways = (
        [np.argmax([_shared_start(n, stem) for stem in stems]) for n in joints],
        np.searchsorted(places[:-1], [order.index(name) for name in joints]),
        np.arange(len(joints)) * len(grippers) // len(joints),
    )
    for owners in ways:
        parts = [
            Arm([n for n, owner in zip(joints, owners, strict=True) if owner == number], fingers)
            for number, fingers in enumerate(grippers)
        ]
        if _are_arms(parts):
            return parts
    return []


def _shared_start(a: str, b: str) -> int:
    return len([*takewhile(bool, map(str.__eq__, a, b))])


def _are_arms(parts: Sequence[Arm]) -> bool:
    return len(parts) > 1 and all(a.fingers and len(a.joints) >= _FEWEST_JOINTS for a in parts)

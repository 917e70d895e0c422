"""Where the gripper takes hold of each thing."""

from dataclasses import dataclass

import numpy as np

from benchmarks.simulation.rig import Vector
from benchmarks.simulation.scene import Scene

_FINGER_REACH_M = 0.028
_POT_HANDLE_M = 0.056
_PAN_HANDLE_M = 0.05  # From its end.
_RIM_M = 0.006


@dataclass(frozen=True)
class Grasp:
    """At a yaw of 0 the fingers close along y."""

    point: Vector
    yaw: float


def grasp_of(scene: Scene, thing: str) -> Grasp:
    corners, origin = scene.corners(thing), scene.where(thing)
    low, high = corners.min(axis=0), corners.max(axis=0)
    z = max(high[2] - _FINGER_REACH_M, (low[2] + high[2]) / 2)
    if "moka" in thing or "frypan" in thing:
        flat = (corners - origin)[:, :2]
        farthest = np.argsort(-np.linalg.norm(flat, axis=1))[:8]
        end = flat[farthest].mean(axis=0)
        along, yaw = end / np.linalg.norm(end), float(np.arctan2(end[1], end[0]))
        if "moka" in thing:
            return Grasp(origin + np.array([*along * _POT_HANDLE_M, 0.055]), _nearest(yaw, 1.2))
        point = origin[:2] + end - along * _PAN_HANDLE_M
        return Grasp(np.array([*point, corners[farthest, 2].mean()]), _nearest(yaw, 1.2))
    if "mug" in thing:
        base = corners[corners[:, 2] < low[2] + 0.012]
        centre = (base.min(axis=0) + base.max(axis=0)) / 2
        return Grasp(np.array([centre[0] - 0.04, centre[1], z]), np.pi / 2)
    if "bowl" in thing:
        return Grasp(origin + np.array([0.046, 0, 0.032]), np.pi / 2)
    return Grasp(np.array([*(low + high)[:2] / 2, z]), _narrow_side(corners[:, :2]))


def _narrow_side(outline: Vector) -> float:
    """The yaw that needs the least opening, with a preference for not turning."""
    yaws = np.linspace(-np.pi / 2, np.pi / 2, 37)
    widths = np.ptp(outline @ np.array([-np.sin(yaws), np.cos(yaws)]), axis=0)
    return float(yaws[np.argmin(widths + 2 * _RIM_M * np.abs(yaws))])


def _nearest(yaw: float, wanted: float) -> float:
    """Half a turn gives the same grasp."""
    return (yaw - wanted + np.pi / 2) % np.pi - np.pi / 2 + wanted

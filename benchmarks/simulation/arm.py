"""Motions of the hand. Each yields one action per control step."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.simulation.rig import CONTROL_HZ, OPEN, Vector
from benchmarks.simulation.scene import Scene

Actions = Iterator[Vector]

_HAND_DOWN = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1.0]])
_FULL_SPEED_M = 0.05  # The offset at which LIBERO's controller saturates.
_CRUISE_M = 0.27


def above(point: Vector, height_m: float) -> Vector:
    return np.array([*point[:2], point[2] + height_m])


class Arm:
    """Its speed and paths are drawn from `rng`."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.grip, self.yaw, self.tilt = OPEN, 0.0, 0.0
        self._scene = scene
        self._rng = rng
        self._speed = rng.uniform(0.55, 1.0)
        self._cruise_z = scene.table_z + _CRUISE_M

    def rest(self) -> Actions:
        here = self._scene.hand()
        self.yaw = self._hand_yaw()
        while True:
            yield self._action(here)

    def wait(self, duration_s: float, grip: float) -> Actions:
        self.grip, here = grip, self._scene.hand()
        for _ in range(round(duration_s * CONTROL_HZ)):
            yield self._action(here)

    def rise(self) -> Actions:
        hand = self._scene.hand()
        if hand[2] < self._cruise_z - 0.04:
            height = self._cruise_z + self._rng.uniform(0, 0.02)
            yield from self.move(np.array([*hand[:2], height]), 0.035)

    def cruise(self, xy: Vector, tolerance_m: float) -> Actions:
        """By way of a point off the straight line."""
        start = self._scene.hand()[:2]
        if (distance_m := np.linalg.norm(xy - start)) > 0.12:
            detour = (start + xy) / 2 + self._rng.normal(0, 0.1 * distance_m, 2)
            height = self._cruise_z + self._rng.uniform(0, 0.04)
            yield from self.move(np.array([*detour, height]), 0.06, turned=False)
        yield from self.move(np.array([*xy, self._cruise_z]), tolerance_m)

    def move(
        self, goal: Vector, tolerance_m: float, limit_s: float = 5.0, turned: bool = True
    ) -> Actions:
        trail: deque[Vector] = deque(maxlen=12)
        for _ in range(round(limit_s * CONTROL_HZ)):
            yield self._action(goal)
            trail.append(self._scene.hand())
            arrived = np.linalg.norm(goal - trail[-1]) < tolerance_m
            blocked = len(trail) == trail.maxlen and np.linalg.norm(trail[-1] - trail[-8]) < 7e-4
            if (arrived or blocked) and (not turned or abs(self.yaw - self._hand_yaw()) < 0.08):
                return

    def _hand_yaw(self) -> float:
        rotation = self._scene.hand_rotation()
        return float(np.arctan2(rotation[1, 1], rotation[0, 1]))

    def _action(self, goal: Vector) -> Vector:
        shift = (goal - self._scene.hand()) / _FULL_SPEED_M
        shift *= min(1.5, self._speed / (float(np.linalg.norm(shift)) + 1e-9))
        now = self._hand_yaw()
        yaw = now + np.clip(self.yaw - now, -0.5, 0.5)
        wanted = Rotation.from_euler("zx", [yaw, self.tilt]).as_matrix() @ _HAND_DOWN
        turn = Rotation.from_matrix(wanted @ self._scene.hand_rotation().T).as_rotvec()
        return np.array([*shift, *np.clip(turn / 0.5, -0.35, 0.35), self.grip])

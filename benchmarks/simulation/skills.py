"""Scripted skills for the stove task. Each yields one action per control step."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.simulation.scene import CONTROL_HZ, StoveScene, Vector

Actions = Iterator[Vector]

OPEN, CLOSED = -1.0, 1.0
_HAND_DOWN = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1.0]])
_BURNER_TOP_Z = 0.932
_FULL_SPEED_M = 0.05  # The offset at which LIBERO's controller saturates.


def _above(point: Vector, height_m: float) -> Vector:
    return np.array([*point[:2], point[2] + height_m])


class Skills:
    """One run's skills, with a speed and paths drawn from `rng`."""

    def __init__(self, scene: StoveScene, rng: np.random.Generator) -> None:
        self._scene = scene
        self._rng = rng
        self._speed = rng.uniform(0.45, 1.0)
        self._cruise_z = scene.table_z + 0.27
        self._grip = OPEN
        self._yaw = 0.0

    def turn_on_stove(self) -> Actions:
        knob = _above(self._scene.knob(), 0.03)
        self._yaw = 0.0
        yield from self._move(_above(knob, 0.15), 0.02)
        yield from self._move(knob, 0.006)
        yield from self.wait(0.5, CLOSED)
        self._yaw = self._rng.uniform(0.9, 1.2)
        yield from self._move(knob, 0.01, limit_s=2)
        yield from self.wait(0.5, OPEN)
        yield from self._rise()

    def pick_pot(self, miss: bool = False) -> Actions:
        """Lift the pot by its handle, or with `miss`, close just above the handle."""
        corners = (self._scene.pot_corners() - self._scene.pot())[:, :2]
        handle = corners[np.argsort(-np.linalg.norm(corners, axis=1))[:8]].mean(axis=0)
        handle /= np.linalg.norm(handle)
        self._yaw = float(np.arctan2(handle[1], handle[0]) % np.pi)
        self._grip = OPEN
        grasp = self._scene.pot() + np.array([*handle * 0.056, 0.11 if miss else 0.055])
        yield from self._cruise(grasp[:2] + self._rng.normal(0, 0.006, 2), 0.025)
        yield from self._move(_above(grasp, 0.07), 0.01)
        yield from self._move(grasp, 0.005)
        yield from self.wait(0.6, CLOSED)
        yield from self._rise()

    def carry(self, share: float) -> Actions:
        """Take the pot `share` of the way to the burner."""
        yield from self._cruise(self._towards_burner(share), 0.02)

    def drop_pot(self) -> Actions:
        """Let go short of the burner, low enough that the pot usually stays upright."""
        spot = self._towards_burner(self._rng.uniform(0.1, 0.4))
        height = self._scene.table_z + self._rng.uniform(0.175, 0.2)
        yield from self._move(np.array([*spot, height]), 0.02)
        yield from self.wait(0.4, OPEN)
        yield from self._rise()

    def place_pot(self) -> Actions:
        yield from self.carry(1.0)
        yield from self._cruise(self._towards_burner(1.0), 0.008)
        z = _BURNER_TOP_Z + self._scene.hand()[2] - self._scene.pot_corners()[:, 2].min()
        yield from self._move(np.array([*self._towards_burner(1.0), z + 0.03]), 0.01, limit_s=3)
        yield from self._move(np.array([*self._towards_burner(1.0), z]), 0.006, limit_s=2)
        yield from self.wait(0.5, OPEN)
        yield from self._rise()

    def wait(self, duration_s: float, grip: float | None = None) -> Actions:
        self._grip = self._grip if grip is None else grip
        here = self._scene.hand()
        for _ in range(round(duration_s * CONTROL_HZ)):
            yield self._action(here)

    def _towards_burner(self, share: float) -> Vector:
        return (self._scene.hand() + share * (self._scene.burner() - self._scene.pot()))[:2]

    def _rise(self) -> Actions:
        height = self._cruise_z + self._rng.uniform(0, 0.02)
        yield from self._move(np.array([*self._scene.hand()[:2], height]), 0.03)

    def _cruise(self, xy: Vector, tolerance_m: float) -> Actions:
        yield from self._move(np.array([*xy, self._cruise_z]), tolerance_m)

    def _move(self, goal: Vector, tolerance_m: float, limit_s: float = 5.5) -> Actions:
        trail: deque[Vector] = deque(maxlen=12)
        for _ in range(round(limit_s * CONTROL_HZ)):
            yield self._action(goal)
            trail.append(self._scene.hand())
            arrived = np.linalg.norm(goal - trail[-1]) < tolerance_m
            blocked = len(trail) == trail.maxlen and np.linalg.norm(trail[-1] - trail[-8]) < 7e-4
            if (arrived or blocked) and abs(self._yaw - self._hand_yaw()) < 0.08:
                return

    def _hand_yaw(self) -> float:
        rotation = self._scene.hand_rotation()
        return float(np.arctan2(rotation[1, 1], rotation[0, 1]))

    def _action(self, goal: Vector) -> Vector:
        shift = (goal - self._scene.hand()) / _FULL_SPEED_M
        shift *= min(1.0, self._speed / (float(np.linalg.norm(shift)) + 1e-9))
        yaw = self._hand_yaw() + np.clip(self._yaw - self._hand_yaw(), -0.5, 0.5)
        wanted = Rotation.from_euler("z", yaw).as_matrix() @ _HAND_DOWN
        turn = Rotation.from_matrix(wanted @ self._scene.hand_rotation().T).as_rotvec()
        return np.array([*shift, *np.clip(turn / 0.5, -0.35, 0.35), self._grip])

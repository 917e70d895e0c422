"""Scripted skills. Each can start from any state, and none ever says that it is done."""

from collections.abc import Callable

import numpy as np

from benchmarks.simulation.arm import Actions, Arm, above
from benchmarks.simulation.faults import Fault, Injection
from benchmarks.simulation.grasps import grasp_of
from benchmarks.simulation.plans import BASKET, BURNER, DRAWER, Action, Step
from benchmarks.simulation.rig import CLOSED, OPEN, Vector
from benchmarks.simulation.scene import Scene

_FLOORS_M = {BASKET: 0.035, BURNER: 0.032, DRAWER: 0.03}  # Above the table.
_BASKET_RIM_M = 0.115
_ROBOT_BASE = "robot0_link0"


class Skills:
    """A fault that is `pending` changes its skill's script, until the skill has called `strike`."""

    def __init__(
        self,
        scene: Scene,
        rng: np.random.Generator,
        pending: list[Injection],
        strike: Callable[[Injection], None],
    ) -> None:
        self.arm = Arm(scene, rng)
        self._scene = scene
        self._rng = rng
        self._pending = pending
        self._strike = strike

    def run(self, step: Step) -> Actions:
        scripts = {
            Action.PICK: self._pick,
            Action.PLACE: self._place,
            Action.TURN_ON: self._turn_on,
            Action.CLOSE: self._close,
        }
        self.arm.tilt = 0.0
        yield from scripts[step.action](step)
        yield from self.arm.rise()
        yield from self.arm.rest()

    def free_spot(self, thing: str, centre: Vector, near_m: float, far_m: float) -> Vector:
        """A place within reach where `thing` can stand, between two distances from `centre`."""
        angles, radii = self._rng.uniform([0, near_m], [2 * np.pi, far_m], (200, 2)).T
        spots = centre[:2] + (radii * [np.cos(angles), np.sin(angles)]).T
        reach_m = np.linalg.norm(spots - self._scene.where(_ROBOT_BASE)[:2], axis=1)
        room_m = self._scene.clearance_m(spots, but=thing).clip(max=0.11)
        awkward = (np.abs(reach_m - 0.56) - 0.14).clip(0) + (np.abs(spots[:, 1]) - 0.28).clip(0)
        return np.asarray(spots[np.argmax(room_m - awkward)])

    def _due(self, step: Step, *faults: Fault) -> Injection | None:
        return next((i for i in self._pending if i.stage == step.name and i.fault in faults), None)

    def _pick(self, step: Step) -> Actions:
        if self._scene.held() == step.thing or self._scene.satisfies(step.goal):
            return
        due = self._due(step, Fault.MISS, Fault.WRONG)
        thing = step.decoy if due and due.fault is Fault.WRONG else step.thing
        yield from self._empty_hand()
        grasp = grasp_of(self._scene, thing)
        if np.linalg.norm((grasp.point - self._scene.hand())[:2]) > 0.02:
            yield from self.arm.rise()
            self.arm.yaw = grasp.yaw
            yield from self.arm.cruise(grasp.point[:2] + self._rng.normal(0, 0.006, 2), 0.025)
        grasp = grasp_of(self._scene, thing)
        self.arm.yaw, point = grasp.yaw, grasp.point
        if due and due.fault is Fault.MISS:
            top_z = self._scene.corners(thing)[:, 2].max()
            point = np.array([*point[:2], top_z + self._rng.uniform(0.018, 0.03)])
        yield from self.arm.move(above(point, 0.07), 0.01)
        yield from self.arm.move(point, 0.005)
        if due:
            self._strike(due)
        yield from self.arm.wait(0.6, CLOSED)

    def _place(self, step: Step) -> Actions:
        scene = self._scene
        if scene.satisfies(step.goal) and scene.held() in ("", step.thing):
            yield from self.arm.wait(0.4, OPEN)
            return
        spot = scene.where(step.target)[:2] + step.offset_m + self._rng.normal(0, 0.002, 2)
        floor_m = _FLOORS_M.get(step.target, 0.008)
        due = self._due(step, Fault.DROP, Fault.BESIDE) if scene.held() == step.thing else None
        if due and due.fault is Fault.DROP:
            yield from self._drop(step, due)
        elif due:
            spot = self.free_spot(step.thing, scene.where(step.target), 0.13, 0.24)
            yield from self._lower(spot, 0.003)
            self._strike(due)
            yield from self.arm.wait(0.5, OPEN)
            return
        if step.target == DRAWER:  # First past the handles of the drawers above.
            yield from self._lower(spot - [0, 0.025], floor_m + 0.045, tolerance_m=0.012)
        yield from self._lower(spot, floor_m, _BASKET_RIM_M if step.target == BASKET else 0.0)
        yield from self.arm.wait(0.5, OPEN)

    def _drop(self, step: Step, due: Injection) -> Actions:
        """The hand sags first, so that the thing usually lands upright and can be picked again."""
        start, target = self._scene.where(step.thing), self._scene.where(step.target)
        on_the_way = start + self._rng.uniform(0.1, 0.4) * (target - start)
        spot = self.free_spot(step.thing, on_the_way, 0.0, 0.08)
        yield from self._lower(spot, self._rng.uniform(0.015, 0.03), tolerance_m=0.012)
        self._strike(due)
        yield from self.arm.wait(0.3, OPEN)
        yield from self.arm.rise()
        self.arm.grip = CLOSED

    def _lower(
        self, spot: Vector, floor_m: float, lowest_hand_m: float = 0.0, tolerance_m: float = 0.006
    ) -> Actions:
        """Bring the underside of what is held to `floor_m` above the table, at `spot`."""
        scene = self._scene

        def goal() -> Vector:
            hand, thing = scene.hand(), scene.held()
            if not thing:
                return np.array([*spot, scene.table_z + floor_m + 0.14])
            hang_m = hand[2] - scene.corners(thing)[:, 2].min()
            height = scene.table_z + max(floor_m + hang_m, lowest_hand_m)
            return np.array([*(spot + (hand - scene.where(thing))[:2]), height])

        if np.linalg.norm((goal() - scene.hand())[:2]) > 0.04:
            yield from self.arm.rise()
            yield from self.arm.cruise(goal()[:2], 0.02)
            yield from self.arm.move(np.array([*goal()[:2], scene.hand()[2]]), 0.01, limit_s=1.5)
        yield from self.arm.move(above(goal(), 0.03), 0.012, limit_s=3)
        yield from self.arm.move(goal(), tolerance_m, limit_s=2)

    def _empty_hand(self) -> Actions:
        if thing := self._scene.held():
            home = self._scene.home(thing)
            is_free = self._scene.clearance_m(home[None, :2], but=thing)[0] > 0.03
            yield from self._lower(
                home[:2] if is_free else self.free_spot(thing, home, 0, 0.15), 0.003
            )
        if thing or self.arm.grip == CLOSED:
            yield from self.arm.wait(0.4, OPEN)

    def _turn_on(self, step: Step) -> Actions:
        if self._scene.satisfies(step.goal):
            return
        yield from self._empty_hand()
        yield from self.arm.rise()
        knob = above(self._scene.where(f"{step.thing}_button"), 0.03)
        self.arm.yaw = 0.0
        yield from self.arm.cruise(knob[:2], 0.03)
        yield from self.arm.move(above(knob, 0.1), 0.015)
        yield from self.arm.move(knob, 0.006)
        yield from self.arm.wait(0.5, CLOSED)
        self.arm.yaw = self._rng.uniform(0.9, 1.2)
        yield from self.arm.move(knob, 0.01, limit_s=2)
        yield from self.arm.wait(0.5, OPEN)

    def _close(self, step: Step) -> Actions:
        if self._scene.satisfies(step.goal):
            return
        yield from self._empty_hand()
        yield from self.arm.rise()
        front = self._scene.where(step.thing) + np.array([0.02, -0.145, 0])
        front[2] = self._scene.table_z + 0.05
        self.arm.yaw, self.arm.grip = np.pi / 2, CLOSED
        yield from self.arm.cruise(front[:2], 0.02)
        yield from self.arm.move(front, 0.01)
        self.arm.tilt = 0.6
        yield from self.arm.move(front + np.array([0, 0.23, 0]), 0.01, limit_s=4.5)
        self.arm.tilt = 0.0
        yield from self.arm.move(self._scene.hand() - np.array([0, 0.05, 0]), 0.02)

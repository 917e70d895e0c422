"""One of LIBERO's scenes: the simulator, its sensors and its geometry."""

import contextlib
import io
from typing import Any

import mujoco
import numpy as np
from libero.libero import benchmark
from libero.libero.envs.env_wrapper import ControlEnv

from benchmarks.simulation.meshes import simplify_rendering
from benchmarks.simulation.rig import CAMERAS, IMAGE_SIDE, OPEN, Vector
from stageguard_ros.core.samples import Pixels

_HAND = "gripper0_grip_site"
_PHYSICS_STEPS = 5  # Under one torque. LIBERO computes a torque for each, at three times the cost.
_TORQUES = 5  # In one control step.
_SETTLING_STEPS = 12
_BOX_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


class Scene:
    def __init__(self, number: int, renders: bool, largest_side: int = IMAGE_SIDE) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            suite = benchmark.get_benchmark_dict()["libero_10"]()
        self._wrapper = ControlEnv(
            bddl_file_name=suite.get_task_bddl_file_path(number),
            use_camera_obs=False,
            has_offscreen_renderer=renders,
            hard_reset=False,
            ignore_done=True,
        )
        self._env = self._wrapper.env
        self._env.reset()
        self._sim = self._env.sim
        self._model, self._data = self._sim.model._model, self._sim.data._data
        if renders:
            simplify_rendering(self._sim, largest_side)
        self.things = tuple(self._env.objects_dict)
        self._geoms = {
            name: self._geom_ids(each.contact_geoms)
            for name, each in (self._env.objects_dict | self._env.fixtures_dict).items()
        }
        pads = self._env.robots[0].gripper.important_geoms
        self._fingers = [self._geom_ids(pads[side]) for side in ("left_finger", "right_finger")]

    def reset(self, seed: int) -> None:
        """Draw an initial state from the task's own distribution, and let it settle."""
        self._wrapper.seed(seed)
        self._env.reset()
        self._env.robots[0].gripper.current_action = np.zeros(1)
        for _ in range(_SETTLING_STEPS):
            self.step(np.array([0.0] * 6 + [OPEN]))
        self.table_z = min(float(self.corners(thing)[:, 2].min()) for thing in self.things)
        robot = self._env.robots[0]
        self._arm = [*robot._ref_joint_pos_indexes, *robot._ref_gripper_joint_pos_indexes]
        self._arm_home = self._data.qpos[self._arm]
        self._homes = {thing: np.array(self._pose(thing)) for thing in self.things}

    def step(self, action: Vector) -> None:
        robot = self._env.robots[0]
        for torque in range(_TORQUES):
            for _ in range(_PHYSICS_STEPS - 1):
                robot.gripper.format_action(action[-1:])  # Each call moves its set point a little.
            robot.control(action, policy_step=not torque)
            mujoco.mj_step(self._model, self._data, _PHYSICS_STEPS)

    def render(self, camera: str, side: int = IMAGE_SIDE) -> Pixels:
        self._env._post_process()  # It lights the burner.
        upside_down = self._sim.render(width=side, height=side, camera_name=CAMERAS[camera])
        return np.ascontiguousarray(upside_down[::-1])

    def joints(self) -> Vector:
        robot = self._env.robots[0]
        finger = robot._ref_gripper_joint_pos_indexes[0]
        return np.array(self._data.qpos[[*robot._ref_joint_pos_indexes, finger]])

    def hand(self) -> Vector:
        return np.array(self._sim.data.get_site_xpos(_HAND))

    def hand_rotation(self) -> Vector:
        return np.array(self._sim.data.get_site_xmat(_HAND))

    def where(self, name: str) -> Vector:
        """The position of a thing, a region or a body."""
        if name.endswith("region"):
            return np.array(self._sim.data.get_site_xpos(name))
        body = self._env.obj_body_id.get(name) or self._sim.model.body_name2id(name)
        return np.array(self._data.body(body).xpos)

    def home(self, thing: str) -> Vector:
        return self._homes[thing][:3]

    def corners(self, name: str) -> Vector:
        """Corners of the collision boxes of a thing or a fixture."""
        boxes = self._geoms[name]
        boxes = boxes[self._model.geom_type[boxes] == mujoco.mjtGeom.mjGEOM_BOX]
        local = _BOX_CORNERS * self._model.geom_size[boxes, None]
        turned = local @ self._data.geom_xmat[boxes].reshape(-1, 3, 3).transpose(0, 2, 1)
        return np.asarray(self._data.geom_xpos[boxes, None] + turned).reshape(-1, 3)

    def clearance_m(self, spots: Vector, but: str) -> Vector:
        """How far each spot on the table is from the outline of anything `but` one thing."""
        others = [name for name in self._geoms if name != but and "table" not in name]
        outlines = [points[:, :2] for points in map(self.corners, others) if len(points)]
        gaps = [np.maximum(each.min(0) - spots, spots - each.max(0)).clip(0) for each in outlines]
        return np.asarray(np.linalg.norm(gaps, axis=-1).min(axis=0))

    def held(self) -> str:
        """The thing that both fingers touch, if any."""
        pairs = np.stack([self._data.contact.geom1, self._data.contact.geom2])
        touched = [set(pairs[::-1][np.isin(pairs, finger)]) for finger in self._fingers]
        for thing in self.things:
            if not any(each.isdisjoint(self._geoms[thing]) for each in touched):
                return str(thing)
        return ""

    def satisfies(self, predicate: tuple[str, ...]) -> bool:
        return bool(self._env._eval_predicate(predicate))

    def succeeded(self) -> bool:
        return bool(self._env._check_success())

    def put_back(self, thing: str, spot: Vector) -> None:
        """Stand a thing on the table as it stood at the start, as a passer-by might."""
        joint = self._data.joint(self._env.objects_dict[thing].joints[-1])
        joint.qpos, joint.qvel = [*spot, *self._homes[thing][2:]], 0

    def send_arm_home(self) -> None:
        self._data.qpos[self._arm], self._data.qvel[:] = self._arm_home, 0
        mujoco.mj_forward(self._model, self._data)
        for _ in range(_SETTLING_STEPS):
            self.step(np.array([0.0] * 6 + [OPEN]))

    def turn_off(self, stove: str) -> None:
        self._data.joint(self._env.fixtures_dict[stove].joints[0]).qpos = 0

    def close(self) -> None:
        self._wrapper.close()

    def _pose(self, thing: str) -> Any:
        return self._data.joint(self._env.objects_dict[thing].joints[-1]).qpos

    def _geom_ids(self, names: list[str]) -> np.ndarray:
        return np.array([self._sim.model.geom_name2id(name) for name in names], int)

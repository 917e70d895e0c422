"""LIBERO's stove task: the simulator, its sensors and its ground truth."""

from __future__ import annotations

from typing import Any

import numpy as np
from libero.libero import benchmark
from libero.libero.envs.env_wrapper import ControlEnv
from numpy.typing import NDArray

Vector = NDArray[np.float64]

CONTROL_HZ = 20
STAGES = ("turn_on_stove", "pick_pot", "place_pot")
JOINTS = (*(f"panda_joint{n}" for n in range(1, 8)), "panda_finger_joint1")
CAMERAS = {"front": "agentview", "wrist": "robot0_eye_in_hand"}
POT = "moka_pot_1"
BURNER = "flat_stove_1_cook_region"

_TASK_INDEX = 2
_BOX_GEOM = 6
_BOX_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


class StoveScene:
    """Task 2 of `libero_10`: turn on the stove and put the moka pot on it."""

    def __init__(self) -> None:
        self._suite = benchmark.get_benchmark_dict()["libero_10"]()
        self._env = ControlEnv(
            bddl_file_name=self._suite.get_task_bddl_file_path(_TASK_INDEX),
            use_camera_obs=False,
            has_offscreen_renderer=True,
            hard_reset=False,
            ignore_done=True,
        )
        self.reset(0)
        # Multisampling dominates the cost of a software-rendered frame.
        context = self._sim._render_context_offscreen
        self._sim.model._model.vis.quality.offsamples = 0
        context.con.free()
        context._set_mujoco_context_and_buffers()

    @property
    def _sim(self) -> Any:
        return self._env.sim

    def reset(self, seed: int) -> None:
        """Load one of the suite's fifty initial states and let the objects settle."""
        self._env.seed(seed)
        self._env.reset()
        states = self._suite.get_task_init_states(_TASK_INDEX)
        self._env.set_init_state(states[seed % len(states)])
        for _ in range(8):
            self.step(np.array([0.0] * 6 + [-1.0]))
        self._pot_rest_z = float(self.pot()[2])
        self.table_z = float(self.pot_corners()[:, 2].min())

    def step(self, action: Vector) -> None:
        self._env.step(action)

    def state(self) -> Vector:
        return np.array(self._env.get_sim_state())

    def restore(self, state: Vector) -> None:
        self._env.set_state(state)
        self._sim.forward()
        self._env._post_process()  # Otherwise the burner keeps its last colour.

    def render(self, camera: str, size: int) -> NDArray[np.uint8]:
        upside_down = self._sim.render(width=size, height=size, camera_name=CAMERAS[camera])
        return np.ascontiguousarray(upside_down[::-1])

    def joints(self) -> Vector:
        robot = self._env.robots[0]
        finger = robot._ref_gripper_joint_pos_indexes[0]
        return np.array(self._sim.data.qpos[[*robot._ref_joint_pos_indexes, finger]])

    def hand(self) -> Vector:
        return np.array(self._sim.data.get_site_xpos("gripper0_grip_site"))

    def hand_rotation(self) -> Vector:
        return np.array(self._sim.data.get_site_xmat("gripper0_grip_site"))

    def knob(self) -> Vector:
        return np.array(self._sim.data.get_body_xpos("flat_stove_1_button"))

    def burner(self) -> Vector:
        return np.array(self._sim.data.get_site_xpos(BURNER))

    def pot(self) -> Vector:
        return np.array(self._sim.data.body_xpos[self._env.env.obj_body_id[POT]])

    def pot_corners(self) -> Vector:
        """Corners of the pot's collision boxes, in the world frame."""
        model, data = self._sim.model._model, self._sim.data._data
        body = self._sim.model.body_name2id(f"{POT}_main")
        boxes = (model.geom_bodyid == body) & (model.geom_contype > 0)
        return np.vstack(
            [
                data.geom_xpos[g]
                + (_BOX_CORNERS * model.geom_size[g]) @ data.geom_xmat[g].reshape(3, 3).T
                for g in np.flatnonzero(boxes & (model.geom_type == _BOX_GEOM))
            ]
        )

    def truth(self) -> tuple[bool, bool, bool]:
        """Whether each of `STAGES` holds now, by the simulator's predicates and contacts."""
        env = self._env.env
        fingers = self._env.robots[0].gripper.important_geoms
        held = all(
            env.check_contact(fingers[side], env.objects_dict[POT])
            for side in ("left_finger", "right_finger")
        )
        on_burner = bool(env._eval_predicate(["on", POT, BURNER]))
        lifted = self.pot()[2] > self._pot_rest_z + 0.03
        over_burner = np.linalg.norm((self.pot() - self.burner())[:2]) < 0.08
        return (
            bool(env._eval_predicate(["turnon", "flat_stove_1"])),
            on_burner or bool(held and (lifted or over_burner)),
            on_burner and not held,
        )

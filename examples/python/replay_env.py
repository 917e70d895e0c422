"""Stands in for a simulator in the other examples: it replays a recording, whatever the action."""

import gymnasium as gym
import numpy as np

from stageguard_ros.api import StageMonitor, example_recording


def example_steps():
    with StageMonitor.load() as monitor:
        return list(monitor.read(example_recording()))


class ReplayEnv(gym.Env):
    def __init__(self, steps):
        self.steps = steps
        images, joints, _ = steps[0]
        self.action_space = gym.spaces.Box(-1, 1, (7,))
        self.observation_space = gym.spaces.Dict(
            {name: gym.spaces.Box(0, 255, rgb.shape, np.uint8) for name, rgb in images.items()}
            | {name: gym.spaces.Box(-4, 4, (1,), np.float64) for name in joints}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.index = 0
        return self.observe(), {}

    def step(self, action):
        self.index += 1
        return self.observe(), 0.0, False, self.index == len(self.steps) - 1, {}

    def observe(self):
        images, joints, _ = self.steps[self.index]
        positions = {name: np.array([position]) for name, position in joints.items()}
        return {name: rgb.copy() for name, rgb in images.items()} | positions

"""Prompts an openpi policy stage by stage, on the example recording."""

import numpy as np
from openpi_client.base_policy import BasePolicy

from stageguard_ros.api import StageMonitor, example_recording


class StillPolicy(BasePolicy):
    """Stands in for a `WebsocketClientPolicy`. It notes each prompt, and never moves."""

    def __init__(self):
        self.prompts = []

    def infer(self, obs):
        self.prompts.append((obs["time_s"], obs["prompt"]))
        return {"actions": np.zeros((10, 7))}


def observations():
    for images, joints, time_s in monitor.read(example_recording()):
        yield {
            "observation/image": images["front"],
            "observation/wrist_image": images["wrist"],
            "observation/joint_position": np.array([joints[name] for name in monitor.joints]),
            "time_s": time_s,
        }


def apply(action):
    assert action.shape == (7,)


client = StillPolicy()

# [start]
from openpi_client.action_chunk_broker import ActionChunkBroker

from stageguard_ros.integrations.openpi import MonitoredPolicy


def sensors(obs):
    return {
        "images": {"front": obs["observation/image"], "wrist": obs["observation/wrist_image"]},
        "joints": dict(zip(monitor.joints, obs["observation/joint_position"], strict=True)),
        "time_s": obs["time_s"],  # On a real robot, leave it out.
    }


with StageMonitor.load(task="libero_stove") as monitor:
    policy = MonitoredPolicy(ActionChunkBroker(client, action_horizon=10), monitor, sensors=sensors)
    for obs in observations():
        result = policy.infer(obs)
        if result["stageguard"]["finished"]:
            break
        apply(result["actions"])
# [end]

for time_s, prompt in client.prompts:
    print(f"{time_s:5.1f} s  {prompt}")

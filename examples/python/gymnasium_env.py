"""Runs one episode of a Gymnasium environment, with the monitor as its judge."""

from replay_env import ReplayEnv, example_steps

env = ReplayEnv(example_steps())


def policy(observation, instruction):
    return env.action_space.sample()


# [start]
from stageguard_ros.integrations.gymnasium import MonitoredEnv

env = MonitoredEnv(env, control_hz=5, task="libero_stove", progress_reward=True)
observation, info = env.reset(seed=0)
terminated = truncated = False
while not (terminated or truncated):
    action = policy(observation, info["instruction"])
    observation, reward, terminated, truncated, info = env.step(action)
    for transition in info["transitions"]:
        print(transition)
print("success" if info["is_success"] else f"ended in {info['stage']}")
env.close()
# [end]

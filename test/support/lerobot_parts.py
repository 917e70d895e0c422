"""A robot that replays the shipped recording, and a policy that notes its task, for LeRobot."""

import io
import threading
import time
from dataclasses import dataclass

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies.pretrained import PreTrainedPolicy
from lerobot.processor.factory import make_default_pre_post_processors
from lerobot.robots import Robot, RobotConfig
from PIL import Image

from support.subtasks import FPS, example_rows

# Such as users give them. Training renames both.
CAMERAS = ("image", "wrist-cam")
MOTORS = [f"{name}.pos" for name in example_rows()[0][2]]


def observation_at(frame):
    *jpegs, joints = example_rows()[min(frame, len(example_rows()) - 1)]
    images = [np.array(Image.open(io.BytesIO(jpeg))) for jpeg in jpegs]
    return dict(zip([*MOTORS, *CAMERAS], [*joints.values(), *images], strict=True))


@RobotConfig.register_subclass("replay")
@dataclass
class ReplayRobotConfig(RobotConfig):
    real_time: bool = False  # Otherwise each action moves it on by a frame.


class ReplayRobot(Robot):
    config_class, name = ReplayRobotConfig, "replay"
    is_connected, is_calibrated = False, True
    action_features = dict.fromkeys(MOTORS, float)
    observation_features = action_features | {c: observation_at(0)[c].shape for c in CAMERAS}

    def __init__(self, config):
        super().__init__(config)
        self.config, self.frame, self.started_s, self.readers = config, 0, None, []

    def get_observation(self):
        self.readers.append(threading.current_thread())
        extras = {"image_depth": np.ones((8, 8, 1), np.uint16), "vacuum": float(self.frame >= 54)}
        return observation_at(self.frame) | extras

    def send_action(self, action):
        self.started_s = self.started_s or time.monotonic()
        elapsed_s = time.monotonic() - self.started_s
        self.frame = int(elapsed_s * FPS) if self.config.real_time else self.frame + 1
        return action

    def connect(self, calibrate=True):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def calibrate(self): ...
    def configure(self): ...


@PreTrainedConfig.register_subclass("noting")
@dataclass
class NotingConfig(PreTrainedConfig):
    observation_delta_indices = action_delta_indices = reward_delta_indices = None

    def get_optimizer_preset(self): ...
    def get_scheduler_preset(self): ...
    def validate_features(self): ...


class NotingPolicy(PreTrainedPolicy):
    """It holds still. `tasks` has what the newest one was told for each action since its reset."""

    config_class, name = NotingConfig, "noting"

    def __init__(self, config, **_):
        super().__init__(config)
        self.gain = torch.nn.Parameter(torch.ones(1))

    def reset(self):
        NotingPolicy.tasks = []

    def select_action(self, batch):
        self.tasks.extend(batch["task"])
        return self.gain * batch["observation.state"]

    def forward(self, batch): ...
    def get_optim_params(self): ...
    def predict_action_chunk(self, batch): ...


def save_policy(folder):
    config = NotingConfig(
        input_features={"observation.state": PolicyFeature(FeatureType.STATE, (len(MOTORS),))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (len(MOTORS),))},
        device="cpu",
    )
    config.normalization_mapping = {}
    for part in (NotingPolicy(config), *make_default_pre_post_processors(config)):
        part.save_pretrained(folder)
    return folder

"""The simulated robot's sensors and rates. Importing this needs no simulator."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

ROBOT_FILE = Path(__file__).parents[2] / "config" / "libero_panda.robot.yaml"
CONTROL_HZ = 20
STEPS_PER_FRAME = 4
START_NS = 1_700_000_000 * 10**9
IMAGE_SIDE = 160
JPEG_QUALITY = 85
CAMERAS = {"front": "agentview", "wrist": "robot0_eye_in_hand"}
JOINTS = (*(f"panda_joint{n}" for n in range(1, 8)), "panda_finger_joint1")
OPEN, CLOSED = -1.0, 1.0

"""The ResNet-18 success classifier as a user would deploy it: in ONNX Runtime, with no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.footage import Moment, bgr_message
from benchmarks.speed.paths import Decide
from stageguard_ros.runtime.backends.onnx_runtime import session_options
from stageguard_ros.sensors.raw_images import decode_raw

SIDE = 128


def resnet_path(model: Path, footage: Sequence[Moment], threads: int) -> Decide:
    """It shrinks the images as the student does, and neither checks them nor tracks a plan."""
    options = session_options(onnxruntime, threads)
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    messages = [[*map(bgr_message, each.images.values())] for each in footage]

    def decide(number: int) -> object:
        images = np.stack([decode_raw(message, SIDE) for message in messages[number]])
        return session.run(None, {"images": images})[0] > 0

    return decide

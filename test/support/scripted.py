"""A student whose verdicts the test dictates, for testing what lies around the student."""

import numpy as np

from stageguard_ros.core.events import Verdict
from stageguard_ros.core.monitor import Monitor
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.perception.predictor import StudentPredictor
from stageguard_ros.core.perception.student import Encoded
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.core.samples import NS_PER_S, Frame, JointSample
from stageguard_ros.core.settings import MonitorSettings, Thresholds

PLAN = Task("move", "move the cup", (Stage("pick", "pick"), Stage("place", "place")))
SPEC = InputSpec(
    cameras=("top",),
    joints=(JointSpec("arm", -100, 100, 1.0), JointSpec("hand", -0.5, 1.5, 0.5, is_gripper=True)),
    colour_cameras=("top",),
)


class ScriptedStudent:
    thresholds = Thresholds()
    traits = ()
    rate_hz = 5.0

    def __init__(self, spec=SPEC):
        self.spec = spec
        self.done = set()
        self.during_inference = lambda: None
        self.views = []

    def read(self, task):
        return task

    def check(self, task):
        return []

    def prepare(self, frame):
        return frame.load()

    def encode(self, images):
        return Encoded(images[:, 0, 0].astype(np.float32))

    def judge(self, view, instructions):
        self.views.append(view)
        self.during_inference()
        return [Verdict(float(text in self.done), 0.0) for text in instructions]


def monitor_of(student, task=PLAN, outbox=None, **settings):
    return Monitor(StudentPredictor(student), task, MonitorSettings(**settings), outbox=outbox)


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)


def ns(time_s):
    return round(time_s * NS_PER_S)


def frame(time_s, camera="top", pixels=None):
    return Frame(camera, ns(time_s), lambda: picture(ns(time_s)) if pixels is None else pixels)


def joints(time_s, **positions):
    return JointSample(ns(time_s), tuple(positions), list(positions.values()))


def stream(start_s, end_s, pixels=None, speed=1.0):
    """A moving arm and a camera, at 10 Hz."""
    for tick in range(round(start_s * 10), round(end_s * 10)):
        yield joints(tick / 10, arm=speed * tick / 10, hand=1.0)
        yield frame(tick / 10, pixels=pixels)

"""Whether a bundle can run on a recording, told without loading its graphs."""

from __future__ import annotations

import numpy as np

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.health import CameraCheck, checked_joints
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import Observation
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.recordings.episode import Episode, Selection
from stageguard_ros.recordings.selection import select_for
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.sensors.preprocess import prepare

_MOMENTS_TRIED = 50


def select(bundle: Bundle, episode: Episode, robot: Robot) -> Selection:
    spec = bundle.manifest.inputs
    return select_for(
        spec.cameras, spec.joint_names, episode.streams(), robot, bundle.manifest.robot
    )


def check_compatibility(bundle: Bundle, episode: Episode, robot: Robot) -> Selection:
    """The streams that the bundle would read. Raises unless an early moment passes its checks."""
    selection, spec, usual = (
        select(bundle, episode, robot),
        bundle.manifest.inputs,
        MonitorSettings(),
    )
    aligner = Aligner(
        spec.cameras, spec.joint_names, bundle.robot(robot), usual.rate_hz, usual.stale_s
    )
    problems = []
    for sample in episode.samples(selection):
        aligner.add(sample)
        if observation := aligner.poll():
            try:
                _check(bundle, observation)
                return selection
            except StageGuardError as error:
                problems.append(str(error))
        if len(problems) == _MOMENTS_TRIED:
            break
    raise StageGuardError(problems[-1] if problems else "its streams never overlap in time")


def _check(bundle: Bundle, observation: Observation) -> None:
    spec, images = bundle.manifest.inputs, []
    joints = checked_joints(spec, observation)
    for frame in observation.frames:
        with located(f"camera {frame.camera}"):
            images.append(prepare(frame, bundle.manifest.image_size))
    CameraCheck(spec).is_current(0.0, np.stack(images), spec.pose(joints, np.stack(images)))

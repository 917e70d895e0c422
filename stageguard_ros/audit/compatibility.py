"""Whether a bundle can run on a recording, told without loading its graphs."""

from functools import partial
from itertools import islice

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.perception.health import CameraCheck, checked_inputs
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.episode import Episode, Selection
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.sensors.preprocess import prepare

_MOMENTS_TRIED = 50


def rig_for(bundle: Bundle, robot: Robot) -> Rig:
    """The bundle's cameras and joints, with the user's robot file."""
    spec = bundle.manifest.inputs
    return Rig(spec.cameras, spec.joint_names, bundle.robot(robot), robot, spec.joints)


def check_compatibility(bundle: Bundle, episode: Episode, robot: Robot) -> Selection:
    """The streams that the bundle would read. Raises unless an early moment passes its checks."""
    manifest, rig = bundle.manifest, rig_for(bundle, robot)
    spec, problem = manifest.inputs, "its streams never overlap in time"
    for observation in islice(rig.observe(episode, manifest.rate_hz), _MOMENTS_TRIED):
        try:
            joints, images = checked_inputs(
                spec, observation, partial(prepare, side=manifest.image_size)
            )
            CameraCheck(spec).check(0.0, images, spec.pose(joints, images))
            return rig.select(episode)
        except StageGuardError as error:
            problem = str(error)
    raise StageGuardError(problem)

"""Checks that an observation is fit to be judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stageguard_ros.core.errors import StageGuardError, TransientError, located
from stageguard_ros.core.perception.inputs import InputSpec, is_grey, sharpest_edge, thumbnails
from stageguard_ros.core.samples import Floats, Frame, Observation, Pixels

_BLANK_CONTRAST = 2.0  # Grey levels.
_DARK_SHARE = 0.4  # Of a dark frame in the demonstrations.
_EDGE_SHARE = 1 / 3  # Of the sharpest edge in a plain frame of theirs.
_FROZEN_TRAVEL = 0.15  # Seconds of travel at the typical speed.
_FROZEN_AFTER_S = 0.5
_REPEATED_S = 0.14  # For less, a driver may send one picture again to fill its rate.


def checked_inputs(
    spec: InputSpec, observation: Observation, prepare: Callable[[Frame], Pixels]
) -> tuple[Floats, Pixels]:
    """The joints in the student's order and the prepared images, if all are whole and plausible."""
    observation.check()
    joints = observation.joints
    for joint in spec.joints:
        value = joints[joint.name]
        if not joint.low <= value <= joint.high:
            fix = "open and closed values" if joint.is_gripper else "name, unit and sign"
            raise StageGuardError(
                f"joint {joint.name} reads {value:.3g}, far outside the demonstrations "
                f"({joint.low:.3g} to {joint.high:.3g} is accepted); "
                f"check its {fix} in the robot file"
            )
    images = []
    for frame in observation.frames:
        with located(f"camera {frame.camera}"):
            images.append(prepare(frame))
    return np.array([joints[name] for name in spec.joint_names], np.float32), np.stack(images)


def check_not_blank(camera: str, thumbnail: Floats) -> None:
    if thumbnail.std(axis=(0, 1)).max() < _BLANK_CONTRAST:
        raise StageGuardError(f"camera {camera} shows a blank image; check its lens and the light")


@dataclass
class _LastChange:
    time_s: float
    image: Pixels
    pose: Floats
    moved_s: float | None = None


class CameraCheck:
    """Finds blank, dark and covered cameras, and those whose pixels repeat as the joints move."""

    def __init__(self, spec: InputSpec) -> None:
        self._spec = spec
        self._darkest = dict(zip(spec.cameras, spec.darkest, strict=False))
        self._plainest = dict(zip(spec.cameras, spec.plainest, strict=False))
        self._changes: dict[str, _LastChange] = {}

    def check(self, time_s: float, images: Pixels, pose: Floats) -> None:
        """Raises if a camera shows too little or is frozen, and transiently while it may be."""
        for camera, image, small in zip(
            self._spec.cameras, images, thumbnails(images), strict=True
        ):
            self._check_picture(camera, image, small)
            last = self._changes.get(camera)
            if last is None or not np.array_equal(last.image, image):
                self._changes[camera] = _LastChange(time_s, image, pose)
            elif self._spec.joints and last.moved_s is None and time_s - last.time_s >= _REPEATED_S:
                last.moved_s = time_s if np.linalg.norm(pose - last.pose) > _FROZEN_TRAVEL else None
        frozen = [(c.moved_s, name) for name, c in self._changes.items() if c.moved_s is not None]
        if frozen:
            since_s, camera = min(frozen)
            error = TransientError if time_s - since_s < _FROZEN_AFTER_S else StageGuardError
            raise error(f"camera {camera} is frozen: its pixels repeat while the joints move")

    def _check_picture(self, camera: str, image: Pixels, small: Floats) -> None:
        check_not_blank(camera, small)
        if small.mean() < _DARK_SHARE * self._darkest.get(camera, 0.0):
            raise StageGuardError(
                f"camera {camera} is far darker than in the demonstrations; "
                "check its lens, its exposure and the light"
            )
        if sharpest_edge(small) < _EDGE_SHARE * self._plainest.get(camera, 0.0):
            raise StageGuardError(
                f"camera {camera} shows only a blur, unlike the demonstrations; "
                "check that its lens is uncovered and in focus"
            )
        if camera in self._spec.colour_cameras and is_grey(image):
            raise StageGuardError(
                f"camera {camera} is monochrome and the student learned from colour; "
                "use the colour topic, or train on monochrome recordings"
            )

"""What a student expects to be shown, as measured on its demonstrations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stageguard_ros.core.samples import Floats, Pixels

RANGE_MARGIN = 2  # On either side of a joint's range, in widest ranges of any joint of the arm.
_THUMBNAIL_SIDE = 16


@dataclass(frozen=True)
class JointSpec:
    """A joint's plausible range, and the size of a typical movement of it."""

    name: str
    low: float
    high: float
    scale: float
    is_gripper: bool = False


def demonstrated_ranges(joints: Sequence[JointSpec]) -> dict[str, tuple[float, float]]:
    """Of the arm's joints: the plausible ranges without their margin."""
    arm = [joint for joint in joints if not joint.is_gripper]
    widest = max((joint.high - joint.low for joint in arm), default=0.0)
    margin = widest * RANGE_MARGIN / (2 * RANGE_MARGIN + 1)
    cuts = [min(margin, (joint.high - joint.low) / 2) for joint in arm]
    return {j.name: (j.low + cut, j.high - cut) for j, cut in zip(arm, cuts, strict=True)}


@dataclass(frozen=True)
class InputSpec:
    """Cameras, joints and the window's shape.

    Lags count seconds of travel at `typical_speed`, not seconds on the clock. A student therefore
    sees the same history however fast the robot moves and however long it pauses.
    """

    cameras: tuple[str, ...]
    joints: tuple[JointSpec, ...] = ()
    typical_speed: float = 1.0
    colour_cameras: tuple[str, ...] = ()
    darkest: tuple[float, ...] = ()  # For each camera, the mean grey level of a dark frame.
    plainest: tuple[float, ...] = ()  # For each camera, the sharpest edge of a plain frame.
    frame_lags: tuple[float, ...] = (1.0,)
    joint_lags: tuple[float, ...] = (0.3, 1.0, 2.5)
    has_fixed_camera: bool = False
    stage_travel: tuple[tuple[str, float], ...] = ()  # What each instruction usually takes.
    grips: tuple[tuple[str, float, float], ...] = ()  # The openings that can hold a pick's object.

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def grippers(self) -> list[int]:
        return [index for index, joint in enumerate(self.joints) if joint.is_gripper]

    @cached_property
    def joint_scales(self) -> Floats:
        return np.array([joint.scale for joint in self.joints], np.float32)

    @property
    def frame_slots(self) -> int:
        return len(self.frame_lags) + 2

    @property
    def joint_features(self) -> int:
        return (len(self.joint_lags) + 1) * len(self.joints) + len(self.grippers)

    def unheld(self, openings: Sequence[float]) -> set[str]:
        """The picks that these openings of the grippers rule out."""
        return {
            text for text, low, high in self.grips if not any(low <= o <= high for o in openings)
        }

    def pose(self, joints: Floats, images: Pixels) -> Floats:
        """The vector whose change counts as motion: the joints, or without them, the view."""
        pose = joints / self.joint_scales if self.joints else thumbnails(images).ravel() / 255
        return (pose / self.typical_speed).astype(np.float32)


def thumbnails(images: Pixels) -> Floats:
    """Square images averaged down so far that sensor noise vanishes."""
    cameras, side = images.shape[:2]
    block = side // _THUMBNAIL_SIDE
    # Rows first, since NumPy is quick only along whole lines.
    rows = images.reshape(cameras, _THUMBNAIL_SIDE, block, -1).sum(axis=2, dtype=np.float32)
    blocks = rows.reshape(cameras, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE, block, 3)
    return np.asarray(blocks.sum(axis=3) / block**2)


def sharpest_edge(thumbnail: Floats) -> float:
    """The largest magnitude of its Laplacian, in grey levels."""
    grey = thumbnail.mean(axis=-1)
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    return float(np.abs(4 * grey[1:-1, 1:-1] - around).max())


def is_grey(image: Pixels) -> bool:
    return all(np.array_equal(image[..., 0], image[..., colour]) for colour in (1, 2))

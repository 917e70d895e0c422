"""A robot that goes to and fro in real footage, before or after the end of its first stage."""

import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from benchmarks.footage import Moment, bgr_message
from stageguard_ros.ros.conversions import to_header

_NEAR_S, _FAR_S = 0.7, 2.0  # From the end of the stage.
_FOOTAGE_HZ = 10


def _unaltered(message: Any) -> Any:
    return message


class Feed:
    """`done` chooses the side. `alter_image` is for the first camera."""

    def __init__(self, node: Any, footage: Iterable[Moment], advance_s: float, hz: float) -> None:
        self.done = False
        self.offset_ns = 0
        self.alter_image: Callable[[Any], Any] = _unaltered
        self.alter_joints: Callable[[Any], Any] = _unaltered
        early = itertools.takewhile(lambda each: each.time_s <= advance_s + _FAR_S, footage)
        near = {
            round(each.time_s * _FOOTAGE_HZ): each
            for each in early
            if each.time_s >= advance_s - _FAR_S
        }.values()
        self._since_s = [each.time_s - advance_s for each in near]
        self._moments = [
            ({n: image_message(p) for n, p in m.images.items()}, m.joints) for m in near
        ]
        self._index, self._step = 0, 1
        self._cameras = {
            name: node.create_publisher(Image, name, qos_profile_sensor_data)
            for name in self._moments[0][0]
        }
        self._joints = node.create_publisher(JointState, "joints", qos_profile_sensor_data)
        node.create_timer(1 / hz, self._publish)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"camera_topics": ",".join(self._cameras), "joint_topics": "joints"}

    @property
    def has_arrived(self) -> bool:
        return self._since_s[self._index] * (1 if self.done else -1) >= _NEAR_S

    def mend(self) -> None:
        self.alter_image = self.alter_joints = _unaltered

    def _publish(self) -> None:
        if not self.has_arrived:
            self._step = 1 if self.done else -1
        elif not 0 <= self._index + self._step < len(self._moments):
            self._step *= -1
        self._index += self._step
        images, joints = self._moments[self._index]
        header = to_header(time.time_ns() + self.offset_ns)
        readings = JointState(header=header, name=[*joints], position=[*joints.values()])
        self._joints.publish(self.alter_joints(readings))
        for number, (name, image) in enumerate(images.items()):
            image.header = header
            if message := image if number else self.alter_image(image):
                self._cameras[name].publish(message)


def image_message(pixels: np.ndarray) -> Any:
    return Image(**vars(bgr_message(pixels)))


def remade(image: Any, change: Callable[[np.ndarray], np.ndarray]) -> Any:
    pixels = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
    result = image_message(change(pixels[..., ::-1]))
    result.header = image.header
    return result

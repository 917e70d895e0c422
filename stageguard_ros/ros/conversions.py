"""Types, headers and images as ROS writes them. This needs none of the package's own messages."""

import array
from importlib import import_module
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S, Pixels

_LAST_STAMP_NS = 2**31 * NS_PER_S - 1


def message_type(name: str) -> Any:
    """The class of a type such as `std_msgs/msg/Bool`."""
    package, kind = name.partition("/")[0], name.rpartition("/")[2]
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError) as error:
        raise StageGuardError(f"{name} is not installed; source a workspace that has it") from error


def to_header(stamp_ns: int) -> Header:
    seconds, nanoseconds = divmod(min(max(0, stamp_ns), _LAST_STAMP_NS), NS_PER_S)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds))


def to_image(pixels: Pixels, stamp_ns: int) -> Image:
    height, width = pixels.shape[:2]
    image = Image(header=to_header(stamp_ns), height=height, width=width, encoding="rgb8")
    image.step, image.data = 3 * width, array.array("B", pixels.tobytes())
    return image

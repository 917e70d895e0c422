"""Headers and images as ROS writes them. This needs none of the package's own messages."""

import array

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from stageguard_ros.core.samples import NS_PER_S, Pixels


def to_header(stamp_ns: int) -> Header:
    seconds, nanoseconds = divmod(max(0, stamp_ns), NS_PER_S)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds))


def to_image(pixels: Pixels, stamp_ns: int) -> Image:
    height, width = pixels.shape[:2]
    image = Image(header=to_header(stamp_ns), height=height, width=width, encoding="rgb8")
    image.step, image.data = 3 * width, array.array("B", pixels.tobytes())
    return image

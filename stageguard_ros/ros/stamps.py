"""Stamps as ROS writes them. Kept apart from `conversions`, which needs the built messages."""

from __future__ import annotations

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from stageguard_ros.core.samples import NS_PER_S


def to_header(stamp_ns: int) -> Header:
    seconds, nanoseconds = divmod(max(0, stamp_ns), NS_PER_S)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds))

"""The shipped recording as other robots would have sent it."""

from dataclasses import replace

import numpy as np

from stageguard_ros.sensors.intake import decode
from support import bags
from support.encodings import COLOUR, raw, still
from support.example import FRONT, JOINTS, WRIST

CAMERAS = (FRONT, WRIST)


def on(topics, change):
    return lambda messages: [(t, r, change(m, r) if t in topics else m) for t, r, m in messages]


def images(make):
    return on(CAMERAS, lambda message, time_ns: bags.restamped(make(decode(message)), time_ns))


def stamps(topics, convert):
    return on(topics, lambda message, time_ns: bags.restamped(message, convert(time_ns)))


def joints(change):
    return on([JOINTS], lambda message, _: replace(message, **change(message)))


def doubled(rgb):
    """A Bayer sensor has four cells for each full-colour pixel."""
    return rgb.repeat(2, axis=0).repeat(2, axis=1)


def split_joints(gripper_topic):
    def rewrite(messages):
        for topic, time_ns, m in messages:
            if topic != JOINTS:
                yield topic, time_ns, m
                continue
            yield topic, time_ns, replace(m, name=m.name[:7], position=m.position[:7])
            yield gripper_topic, time_ns, replace(m, name=m.name[7:], position=m.position[7:])

    return lambda messages: list(rewrite(messages))


def later(messages, shift_s, with_stamps=True):
    shift_ns = round(shift_s * 1e9)
    return [
        (topic, time_ns + shift_ns, bags.restamped(m, time_ns + shift_ns) if with_stamps else m)
        for topic, time_ns, m in messages
    ]


def from_zero(time_ns):
    return time_ns - 1_699_999_990 * 10**9


SAME = {
    "padded rows": images(lambda rgb: raw(rgb, "rgb8", padding=32)),
    "step of 0": images(lambda rgb: raw(rgb, "bgr8", step=0)),
    "excess data": images(lambda rgb: raw(rgb, "bgra8", extra=999)),
    "big-endian": images(lambda rgb: raw(rgb, "rgb16", big_endian=True)),
    "bayer": images(lambda rgb: raw(doubled(rgb), "bayer_grbg8")),
    "nv21": images(lambda rgb: raw(rgb, "nv21")),
    "yuyv": images(lambda rgb: raw(rgb, "yuyv")),
    "yuv422": images(lambda rgb: raw(rgb, "yuv422")),
    "png": images(lambda rgb: bags.compressed("png", still(COLOUR["rgba8"](rgb), "PNG"))),
    "joints reordered, NaN velocity": joints(
        lambda m: {
            "name": m.name[::-1],
            "position": m.position[::-1].copy(),
            "velocity": np.full(8, np.nan),
        }
    ),
    "gripper apart, on one topic": split_joints(JOINTS),
    "gripper apart, on two topics": split_joints("/gripper/joint_states"),
    "zero stamps": stamps((*CAMERAS, JOINTS), lambda _: 0),
    "one camera on another clock": stamps([WRIST], lambda time_ns: time_ns + 3600 * 10**9),
    "simulated cameras, wall-clock joints": stamps(CAMERAS, from_zero),
}

EXPLAINED = {
    "mono8": (images(lambda rgb: raw(rgb, "mono8")), "is monochrome"),
    "mono16": (images(lambda rgb: raw(rgb, "mono16")), "is monochrome"),
    "compressed mono": (
        images(
            lambda rgb: bags.compressed(
                "yuv422_yuy2; jpeg compressed mono8", still(rgb[..., 1], "JPEG")
            )
        ),
        "is monochrome",
    ),
    "depth": (images(lambda rgb: bags.image("16UC1", 4, 4, 8, bytes(32))), "depth image"),
    "degrees": (joints(lambda m: {"position": np.degrees(m.position)}), "name, unit and sign"),
    "other names": (joints(lambda m: {"name": [f"fr3_{n}" for n in m.name]}), "Map the names"),
    "joints 5 s late": (stamps([JOINTS], lambda time_ns: time_ns - 5 * 10**9), "synchronise"),
    "joints 5 s early": (stamps([JOINTS], lambda time_ns: time_ns + 5 * 10**9), "synchronise"),
}

"""Where the hand is: from a recorded pose, or from the joints and a URDF."""

from pathlib import Path
from typing import Any

import numpy as np

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.samples import NS_PER_S, JointSample
from stageguard_ros.files.text import read_text
from stageguard_ros.labelling.signals import Series, Signals
from stageguard_ros.recordings.bags.bag import Bag
from stageguard_ros.recordings.episode import Content, Episode, Selection

_MAX_BYTES = 16 << 20
_POSE_TYPE = "geometry_msgs/PoseStamped"


def recorded_hand(episode: Episode, name: str, times_s: Series) -> Series:
    """From a PoseStamped topic, or from a column whose first three numbers are x, y and z."""
    streams = {
        stream.name.lstrip("/"): stream
        for stream in episode.streams()
        if stream.type.replace("/msg/", "/") == _POSE_TYPE
        or (
            stream.content is Content.JOINTS
            and not isinstance(episode, Bag)
            and len(stream.joint_names) >= 3
        )
    }
    if not (stream := streams.get(name.lstrip("/"))):
        fix = listing(streams) if streams else "--urdf"
        raise StageGuardError(f"--hand {name} is no pose topic or column; use {fix}")
    rows: list[tuple[float, ...]] = []
    if isinstance(episode, Bag):
        for record in episode.records([stream.name]):
            if message := episode.parse(record):
                at = message.pose.position
                rows.append(((record.received_ns - episode.start_ns) / NS_PER_S, at.x, at.y, at.z))
    else:
        samples = episode.samples(Selection({}, (stream.name,)))
        rows = [
            (s.stamp_ns / NS_PER_S, *s.positions[:3]) for s in samples if isinstance(s, JointSample)
        ]
    if not (rows := [row for row in rows if np.isfinite(row).all()]):
        raise StageGuardError(f"--hand {name} holds no position; choose another, or use --urdf")
    at_s, *axes = np.array(rows).T
    return np.stack([np.interp(times_s, at_s, axis) for axis in axes], axis=1)


class Kinematics:
    """Positions are in the frame of the URDF's root link."""

    def __init__(self, urdf: Path, link: str) -> None:
        from pytransform3d import urdf as reader

        with located(urdf):
            text = read_text(urdf, _MAX_BYTES)
            try:
                name, links, joints = reader.parse_urdf(text, strict_check=False)
            except (reader.UrdfException, SyntaxError, ValueError) as error:
                raise StageGuardError(f"is no URDF ({error}); expand a xacro file first") from error
            except AttributeError as error:  # What the reader makes of text with no XML in it.
                raise StageGuardError("is no URDF; give the robot's XML description") from error
            self._frames: Any = reader.UrdfTransformManager(check=False)
            reader.initialize_urdf_transform_manager(self._frames, name, links, joints)
            by_child = {joint.child: joint for joint in joints}
            tips = [child for child in by_child if all(j.parent != child for j in joints)]
            self._link = link or (tips[0] if len(tips) == 1 else "")
            if self._link not in by_child:
                raise StageGuardError(f"give the hand as --hand-link; the tips are {listing(tips)}")
        chain, self._root = [], self._link
        while (joint := by_child.pop(self._root, None)) is not None:
            chain.append(joint)
            self._root = joint.parent
        self._joints = [str(joint.joint_name) for joint in chain if joint.joint_type != "fixed"]

    def hand(self, signals: Signals) -> Series:
        if missing := [name for name in self._joints if name not in signals.joints]:
            raise StageGuardError(
                f"the URDF needs {listing(missing)}, but the joints are {listing(signals.joints)}; "
                "map the names under 'joints' in a robot file"
            )
        positions = []
        for moment in range(len(signals.times_s)):
            for name in self._joints:
                self._frames.set_joint(name, signals.joints[name][moment])
            positions.append(self._frames.get_transform(self._link, self._root)[:3, 3])
        return np.array(positions)

"""An episode's joints and a coarse view of its cameras, on one time axis."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.perception.angles import on_one_turn
from stageguard_ros.core.samples import NS_PER_S, JointSample, Observation
from stageguard_ros.recordings.dataset import Timesteps
from stageguard_ros.recordings.episode import Content, Episode, Selection
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.recordings.selection import is_bag
from stageguard_ros.sensors.preprocess import shrink

Series = NDArray[np.float64]

_RATE_HZ = 10.0
_VIEW_SIDE = 16
_STARTS = ("=open", "=closed")


@dataclass(frozen=True)
class Signals:
    """`view` has a row of pixels for each moment. It is needed only where there are no joints.

    `gripper_starts` has `open` or `closed` for the given grippers of which the user says so.
    """

    times_s: Series
    joints: Mapping[str, Series]
    view: Series
    given_grippers: tuple[str, ...] = ()
    gripper_starts: Mapping[str, str] = field(default_factory=dict)

    def columns(self, names: Sequence[str]) -> Series:
        return np.stack([self.joints[name] for name in names], axis=1)


def read_signals(
    rig: Rig,
    episode: Episode,
    grippers: Sequence[str] = (),
    visit: Callable[[Observation], None] = lambda _: None,
) -> Signals:
    """`grippers` names further signals, in any stream. `visit` sees each usable moment."""

    def load(observation: Observation) -> Series:
        small = [] if rig.joints else [shrink(f.load(), _VIEW_SIDE) for f in observation.frames]
        visit(observation)
        return np.ravel(small).astype(float)

    times_s, joints, view = Timesteps.read(rig.observe(episode, _RATE_HZ), load).arrays()
    columns, starts = dict(zip(rig.joints, joints.T, strict=True)), {}
    for text in grippers:
        wanted, _, start = text.rpartition("=") if text.endswith(_STARTS) else (text, "", "")
        name, values = _gripper(rig, episode, wanted, times_s)
        columns.setdefault(name, values)
        starts[name] = start
    return Signals(times_s, columns, np.array(view), tuple(starts), starts)


def with_joints_on_one_turn(episodes: Sequence[Signals], rig: Rig) -> Sequence[Signals]:
    if not rig.joints:
        return episodes
    columns, times_s = [e.columns(rig.joints) for e in episodes], [e.times_s for e in episodes]
    return [
        replace(each, joints={**each.joints, **dict(zip(rig.joints, its.T, strict=True))})
        for each, its in zip(
            episodes, on_one_turn(columns, times_s, rig.joints, rig.robot), strict=True
        )
    ]


def _locate(episode: Episode, wanted: str) -> tuple[str, str]:
    """The stream and joint meant by `JOINT`, `STREAM`, `STREAM:JOINT` or `STREAM[INDEX]`."""
    streams = [stream for stream in episode.streams() if stream.content is Content.JOINTS]
    found = [
        (stream.name, joint)
        for stream in streams
        for index, joint in enumerate(stream.joint_names)
        for name in [stream.name.lstrip("/")]
        if re.sub(r"\[(\d+)\]$", r":\1", wanted).lstrip("/")
        in (joint, name, f"{name}:{joint}", f"{name}:{index}")
    ]
    if len(found) != 1:
        choices = found or [(s.name, joint) for s in streams for joint in s.joint_names]
        raise StageGuardError(
            f"--gripper {wanted} names {len(found) or 'no'} signals; "
            f"give one of {listing((':'.join(each) for each in choices), 40)}"
        )
    return found[0]


def _gripper(rig: Rig, episode: Episode, wanted: str, times_s: Series) -> tuple[str, Series]:
    stream, joint = _locate(episode, wanted)
    usual = rig.select(episode)
    if stream in usual.joints and joint in rig.joints:
        return joint, np.empty(0)  # It has been read with the others.
    cameras = usual.cameras if is_bag(episode.streams()) else {}  # A camera sets a bag's clock.
    readings = [
        (sample.stamp_ns / NS_PER_S, sample.positions[sample.names.index(joint)])
        for sample in episode.samples(Selection(cameras, (stream,)))
        if isinstance(sample, JointSample) and joint in sample.names
    ]
    if not (readings := [reading for reading in readings if np.isfinite(reading[1])]):
        raise StageGuardError(f"--gripper {wanted} holds no number; choose another signal")
    at_s, values = np.array(readings).T
    # A command may be sent only when it changes, so each value holds until the next.
    return f"{stream}:{joint}", values[np.maximum(at_s.searchsorted(times_s + 1e-6) - 1, 0)]

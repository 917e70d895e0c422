"""Turns separate sensor streams into observations at the decision rate, by their stamps alone."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from stageguard_ros.core.errors import listing
from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.perception.angles import Unwrapper
from stageguard_ros.core.perception.inputs import JointSpec
from stageguard_ros.core.perception.signal_history import SignalHistory
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import HALFWAY, NS_PER_S, Frame, JointSample, Observation, Sample

_FRAMES_KEPT = 4
_JOINT_SAMPLES_KEPT = 256
_JOINT_STREAMS_KEPT = 64
_SECOND_LOOK_NS = 25_000_000  # A frame that is nearer than this shows nothing new.

S = TypeVar("S", Frame, JointSample)


def _nearest(samples: Iterable[S], stamp_ns: int) -> S:
    return min(samples, key=lambda sample: abs(sample.stamp_ns - stamp_ns))


class Aligner:
    """Keeps the newest few samples of each stream, so a slow reader skips data and never lags."""

    def __init__(
        self,
        cameras: Sequence[str],
        joints: Sequence[str],
        robot: Robot,
        rate_hz: float,
        stale_s: float,
        learned: Sequence[JointSpec] = (),
    ) -> None:
        self._cameras = tuple(cameras)
        self._sources = {joint: robot.source_of(joint) for joint in joints}
        self._needed = set(self._sources.values())
        self._robot = robot
        self._period_ns = round(NS_PER_S / rate_hz)
        self._stale_ns = round(stale_s * NS_PER_S)
        # Signals have no say in the time, so none can disturb a stage that does not use it.
        self._signals = SignalHistory(joints, robot, stale_s)
        self._unwrapper = Unwrapper(joints, robot, learned)
        self.clear()

    def clear(self) -> None:
        self._frames: dict[str, deque[Frame]] = {}
        # Arm and gripper may each publish their own subset, so a stream is a set of names.
        self._joints: dict[tuple[str, ...], deque[JointSample]] = {}
        self._names: dict[str, None] = {}  # Of all joints heard, needed or not.
        self._arrivals_ns: dict[str, int] = {}  # The newest stamp when each camera was last heard.
        self._leader: Frame | JointSample | None = None  # The one with the newest stamp.
        self._first_ns: int | None = None
        self._newest_ns = 0
        self._due_ns: int | None = None
        self._first_look: tuple[Frame, ...] = ()  # The last that were due.
        self._waits_ns: list[int] = []  # From those to each second look that is still to come.
        self._unwrapper.clear()

    def add(self, sample: Sample) -> None:
        if isinstance(sample, Frame):
            if sample.camera in self._cameras and self._accept(sample):
                self._frames.setdefault(sample.camera, deque(maxlen=_FRAMES_KEPT)).append(sample)
                self._arrivals_ns[sample.camera] = self._newest_ns
            return
        if not isinstance(sample, JointSample):
            self._signals.add(sample)
            return
        if len(self._names) < MAX_JOINTS:
            self._names.update(dict.fromkeys(sample.names))
        if not self._needed.isdisjoint(sample.names) and self._accept(sample):
            stream = self._joints.pop(sample.names, deque(maxlen=_JOINT_SAMPLES_KEPT))
            stream.append(self._unwrapper(sample))
            self._signals.add_efforts(sample)
            self._joints[sample.names] = stream
            if len(self._joints) > _JOINT_STREAMS_KEPT:
                del self._joints[next(iter(self._joints))]

    def poll(self, second_look: bool = False) -> Observation | None:
        """The newest observation, if one is due. No frame is handed out twice.

        With `second_look`, the next frames make one too, as do those halfway to the next that is
        due. They delay no other.
        """
        if self._first_ns is None:
            return None
        starting = self._newest_ns - self._first_ns <= self._stale_ns
        if problem := self._camera_problem():
            observation = Observation(self._newest_ns, problem=problem)
        else:
            stamp_ns = min(frames[-1].stamp_ns for frames in self._frames.values())
            if not self._is_due(stamp_ns):
                return self._look_again(stamp_ns) if second_look else None
            observation = self._observe(stamp_ns)
        if (observation.problem and starting) or not self._is_due(observation.stamp_ns):
            return None
        due_ns = observation.stamp_ns if self._due_ns is None else self._due_ns
        late_ns = observation.stamp_ns + self._period_ns // 4 - due_ns
        self._due_ns = due_ns + (late_ns // self._period_ns + 1) * self._period_ns
        self._first_look = observation.frames
        halfway_ns = max(_SECOND_LOOK_NS, round(HALFWAY * self._period_ns))
        self._waits_ns = [_SECOND_LOOK_NS, halfway_ns] if observation.frames else []
        return observation

    def _look_again(self, stamp_ns: int) -> Observation | None:
        if not self._waits_ns:
            return None
        pairs = zip(self._first_look, self._frames_at(stamp_ns), strict=True)
        waited_ns = min(new.stamp_ns - old.stamp_ns for old, new in pairs)
        if waited_ns < self._waits_ns[0] or (observation := self._observe(stamp_ns)).problem:
            return None
        self._waits_ns = [each for each in self._waits_ns if each > waited_ns]
        return replace(observation, is_second_look=True)

    def _camera_problem(self) -> str:
        """A camera whose frames still arrive is not silent, however old their stamps look."""
        since_ns = self._newest_ns - self._stale_ns
        if silent := [c for c in self._cameras if self._arrivals_ns.get(c, -math.inf) < since_ns]:
            return f"no new frames from camera {listing(silent)}"
        oldest = min((frames[-1] for frames in self._frames.values()), key=lambda f: f.stamp_ns)
        if self._leader is None or oldest.stamp_ns >= since_ns:
            return ""
        return _skew(self._leader, oldest)

    def _is_due(self, stamp_ns: int) -> bool:
        # The allowance keeps a jittery camera that runs at the decision rate from losing frames.
        return self._due_ns is None or stamp_ns + self._period_ns // 4 >= self._due_ns

    def _accept(self, sample: Frame | JointSample) -> bool:
        """Drop repeated and late samples. A long step back is a new timeline: start afresh."""
        stream: Sequence[Sample] | None = (
            self._frames.get(sample.camera)
            if isinstance(sample, Frame)
            else self._joints.get(sample.names)
        )
        if stream and sample.stamp_ns <= stream[-1].stamp_ns:
            if stream[-1].stamp_ns - sample.stamp_ns <= self._stale_ns:
                return False
            self.clear()
        # After a gap in every stream, as at the start, the others get time to follow the first.
        if self._first_ns is None or sample.stamp_ns - self._newest_ns > self._stale_ns:
            self._first_ns = self._newest_ns = sample.stamp_ns
        if sample.stamp_ns >= self._newest_ns:
            self._newest_ns, self._leader = sample.stamp_ns, sample
        return True

    def _frames_at(self, stamp_ns: int) -> tuple[Frame, ...]:
        return tuple(_nearest(self._frames[camera], stamp_ns) for camera in self._cameras)

    def _observe(self, stamp_ns: int) -> Observation:
        nearest = [_nearest(stream, stamp_ns) for stream in self._joints.values()]
        readings: dict[str, float] = {}
        for sample in sorted(nearest, key=lambda s: -abs(s.stamp_ns - stamp_ns)):
            if abs(sample.stamp_ns - stamp_ns) <= self._stale_ns:
                readings.update(zip(sample.names, sample.positions, strict=False))
        if missing := [source for source in self._sources.values() if source not in readings]:
            return Observation(stamp_ns, problem=self._explain_missing(missing, stamp_ns))
        signals = self._signals.at(stamp_ns)
        return Observation(
            stamp_ns,
            frames=self._frames_at(stamp_ns),
            joints={
                joint: self._robot.convert(joint, float(readings[source]))
                for joint, source in self._sources.items()
            },
            signals=dict(signals),
            signal_problems=signals.problems,
        )

    def _explain_missing(self, missing: list[str], stamp_ns: int) -> str:
        if not self._names:
            return "no joint states; check the joint topic"
        if unmapped := [name for name in missing if name not in self._names]:
            return (
                f"the joint states have no {listing(unmapped)}, only {listing(self._names)}; "
                "map the names under 'joints' in a robot file"
            )
        stamps_ns = [its[-1].stamp_ns for names, its in self._joints.items() if missing[0] in names]
        return (
            f"the latest position of {listing(missing)} is stamped "
            f"{(max(stamps_ns, default=stamp_ns) - stamp_ns) / NS_PER_S:+.1f} s from the frame; "
            "check its publisher and its clock"
        )


def _skew(ahead: Frame | JointSample, behind: Frame) -> str:
    stream = f"camera {ahead.camera}" if isinstance(ahead, Frame) else listing(ahead.names, 3)
    return (
        f"the stamps of {stream} are {(ahead.stamp_ns - behind.stamp_ns) / NS_PER_S:.1f} s ahead "
        f"of those of camera {behind.camera}; synchronise their clocks"
    )

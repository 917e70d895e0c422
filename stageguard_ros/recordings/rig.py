"""The cameras and joints that a set of demonstrations share, and reading an episode by them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.overrides import NO_OVERRIDES
from stageguard_ros.core.perception.aligner import Aligner
from stageguard_ros.core.perception.inputs import InputSpec, JointSpec
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.core.samples import Observation, Sample, SignalSample
from stageguard_ros.core.settings import MonitorSettings
from stageguard_ros.core.signals import NO_EFFORTS
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.episode import Episode, Selection
from stageguard_ros.recordings.selection import is_bag, is_lone_video, select_all, select_for
from stageguard_ros.recordings.signal_selection import find_signals

_BEFORE_ALL_NS = -(2**62)


@dataclass(frozen=True)
class Rig:
    """`robot` is the user's `own` robot file, completed with the streams that were found."""

    cameras: tuple[str, ...]
    joints: tuple[str, ...]
    robot: Robot
    own: Robot
    learned: tuple[JointSpec, ...] = ()  # A bundle's joints, if it is a bundle's rig.

    @classmethod
    def of(cls, first: Entry, robot: Robot, use_joints: bool = True) -> Rig:
        """The first episode settles the cameras and joints, and the others must have them too."""
        with located(f"episode {first.id}"):
            streams = first.episode.streams()
            chosen = select_all(streams, robot, use_joints)
        recorded = [name for s in streams if s.name in chosen.joints for name in s.joint_names]
        joints = tuple(robot.joints or dict.fromkeys(recorded)) if use_joints else ()
        named = [*robot.grippers, *(name for arm in robot.arms.values() for name in arm)]
        if use_joints and (unknown := [name for name in named if name not in joints]):
            raise StageGuardError(
                f"the robot file names {listing(unknown)}, but the joints are {listing(joints)}; "
                "correct it"
            )
        found = robot if is_lone_video(streams) else _as_robot(chosen, robot, is_bag(streams))
        # A bundle keeps `found`, and must not turn or retime the recordings that it judges later.
        return cls(tuple(chosen.cameras), joints, replace(found, recordings=NO_OVERRIDES), robot)

    def select(self, episode: Episode) -> Selection:
        return select_for(self.cameras, self.joints, episode.streams(), self.own, self.robot)

    def samples(self, episode: Episode) -> Iterator[Sample]:
        """With the signals. One that is missing matters only to the stages that use it."""
        selection = self.select(episode)
        if not self.robot.signals:
            return episode.samples(selection)
        found, missing = find_signals(self.robot, episode.streams())
        samples = episode.samples(replace(selection, signals=found))
        return chain([SignalSample(_BEFORE_ALL_NS, {}, missing)], samples)

    def signals_of(self, task: Task) -> dict[str, str]:
        """The signals that its conditions read, each with a stage that does."""
        return {
            condition.joint: stage.name
            for stage in reversed(task.leaves)
            for condition in stage.conditions
            if condition.joint not in self.joints
        }

    def check_conditions(self, task: Task) -> None:
        joints = tuple(JointSpec(n, 0, 0, 1, n in self.robot.grippers) for n in self.joints)
        task.check_conditions(InputSpec(self.cameras, joints), self.robot)

    def check(self, task: Task, episode: Episode) -> None:
        """Raises unless the episode has all that the task's conditions read."""
        self.check_conditions(task)
        if not (needed := self.signals_of(task)):
            return
        streams, chosen = episode.streams(), self.select(episode).joints
        _, missing = find_signals(self.robot, streams)
        recorded = {name for s in streams if s.name in chosen for name in s.effort_names}
        for name, joint in self.robot.efforts(self.joints).items():
            if self.robot.source_of(joint) not in recorded:
                missing[name] = NO_EFFORTS
        for name, stage in needed.items():
            if name in missing:
                raise StageGuardError(
                    f"stage '{stage}' has a condition on '{name}', but {missing[name]}"
                )

    def observe(
        self,
        episode: Episode,
        rate_hz: float,
        stale_s: float = MonitorSettings.stale_s,
        second_looks: bool = False,
    ) -> Iterator[Observation]:
        """The observations that a monitor with these settings would decide on.

        With `second_looks`, also those that it may ask for.
        """
        aligner = Aligner(self.cameras, self.joints, self.robot, rate_hz, stale_s, self.learned)
        for sample in self.samples(episode):
            aligner.add(sample)
            if observation := aligner.poll(second_looks):
                yield observation

    def watch(self, episode: Episode, settings: MonitorSettings) -> Iterator[Observation]:
        """What to run a monitor on, for the events that it would make of the samples."""
        return self.observe(episode, settings.rate_hz, settings.stale_s, second_looks=True)


def _as_robot(selection: Selection, robot: Robot, from_bag: bool) -> Robot:
    """Topics that were found are stored as relative names, so that they follow a namespace."""
    cameras = {}
    for name, stream in selection.cameras.items():
        known = robot.cameras.get(name, CameraSource())
        found = {"topic": known.topic or stream.lstrip("/")} if from_bag else {"column": stream}
        cameras[name] = replace(known, **found)
    if not from_bag:
        return replace(robot, cameras=cameras, joint_columns=selection.joints)
    topics = robot.joint_topics or tuple(topic.lstrip("/") for topic in selection.joints)
    return replace(robot, cameras=cameras, joint_topics=topics)

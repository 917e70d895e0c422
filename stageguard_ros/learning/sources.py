"""Pairs episodes with their labels and streams, before any slow work starts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from stageguard_ros.core.errors import StageGuardError, listing, located
from stageguard_ros.core.events import Kind
from stageguard_ros.core.labels import Truth
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.core.task import Task
from stageguard_ros.recordings.catalogue import Entry
from stageguard_ros.recordings.episode import Selection
from stageguard_ros.recordings.selection import is_bag, select_all, select_for


@dataclass(frozen=True)
class Source:
    entry: Entry
    truth: Truth
    selection: Selection


@dataclass(frozen=True)
class TrainingData:
    """`robot` is the user's robot file, completed with the streams that were found."""

    task: Task
    sources: tuple[Source, ...]
    cameras: tuple[str, ...]
    joints: tuple[str, ...]
    robot: Robot


def gather(
    entries: Sequence[Entry],
    task: Task,
    truths: Mapping[str, Truth],
    robot: Robot,
    use_joints: bool = True,
) -> TrainingData:
    """The first episode settles the cameras and joints, and the others must have them too."""
    with located(f"episode {entries[0].id}"):
        streams = entries[0].episode.streams()
        first = select_all(streams, robot, use_joints)
    recorded = [name for s in streams if s.name in first.joints for name in s.joint_names]
    joints = tuple(robot.joints or dict.fromkeys(recorded)) if use_joints else ()
    if strangers := [name for name in robot.grippers if use_joints and name not in joints]:
        raise StageGuardError(
            f"gripper {listing(strangers)} is none of the joints {listing(joints)}"
        )
    found = _as_robot(first, robot, is_bag(streams))

    sources = []
    for entry in entries:
        with located(f"episode {entry.id}"):
            if (truth := entry.look_up(truths)) is None:
                raise StageGuardError(
                    f"has no labels (the file has episodes {listing(truths)}); "
                    "label it, or leave it out with --episodes"
                )
            selection = select_for([*first.cameras], joints, entry.episode.streams(), robot, found)
            sources.append(Source(entry, truth, selection))
    completed = {c.stage for s in sources for c in s.truth.transitions if c.kind is Kind.ADVANCE}
    if never := [stage.name for stage in task.leaves if stage.name not in completed]:
        raise StageGuardError(f"no chosen episode completes {listing(never)}; label one that does")
    return TrainingData(task, tuple(sources), tuple(first.cameras), joints, found)


def _as_robot(selection: Selection, robot: Robot, from_bag: bool) -> Robot:
    """Topics that were found are stored as relative names, so that they follow a namespace."""
    cameras = {}
    for name, stream in selection.cameras.items():
        known = robot.cameras.get(name, CameraSource())
        cameras[name] = (
            replace(known, topic=known.topic or stream.lstrip("/"))
            if from_bag
            else replace(known, column=stream)
        )
    if not from_bag:
        return replace(robot, cameras=cameras, joint_columns=selection.joints)
    topics = robot.joint_topics or tuple(topic.lstrip("/") for topic in selection.joints)
    return replace(robot, cameras=cameras, joint_topics=topics)

"""Chooses a recording's streams for a student's cameras and joints."""

import re
from collections.abc import Sequence

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.robot import Robot
from stageguard_ros.recordings.episode import Content, Selection, Stream

LONE_CAMERA = "camera"

# A policy's commands give away what is about to happen, and the node never hears them.
_COMMANDS = re.compile(r"action|command|cmd|target|desired|goal|leader", re.IGNORECASE)
_NOT_FOR_VIEWING = re.compile(r"depth|disparity", re.IGNORECASE)
_BOILERPLATE = re.compile(r"observation|obs|images?|image_\w+|compressed|camera")
_USUAL_JOINTS = ("observation.state", "joint_states", "gripper_states")


def camera_name(stream: str) -> str:
    """A short name: `front` for `/camera/front/image_raw` and for `observation.images.front`."""
    parts = [part for part in re.split(r"[/.]", stream) if not _BOILERPLATE.fullmatch(part)]
    return re.sub(r"\W+", "_", "_".join(filter(None, parts)), flags=re.ASCII) or LONE_CAMERA


def is_bag(streams: Sequence[Stream]) -> bool:
    return any("/" in stream.type for stream in streams)


def is_lone_video(streams: Sequence[Stream]) -> bool:
    """Its one stream has the file's name, which is that of the run and not of a camera."""
    return [stream.type for stream in streams] == ["video"]


def select_all(streams: Sequence[Stream], robot: Robot, use_joints: bool = True) -> Selection:
    """For training and playing: what the robot file names, or else every camera and joint."""
    is_lone = is_lone_video(streams)
    alone = is_lone and len(robot.cameras) == 1
    cameras = {name: _camera(name, streams, robot, Robot(), alone) for name in robot.cameras}
    cameras = cameras or {LONE_CAMERA if is_lone else camera_name(s): s for s in _cameras(streams)}
    if not cameras:
        raise StageGuardError(
            f"there is no colour or monochrome camera among {listing(s.name for s in streams)}; "
            "record one"
        )
    if not use_joints:
        return Selection(cameras)
    if named := _named_joint_streams(streams, robot):
        return Selection(cameras, named)
    candidates = _joint_candidates(streams)
    usual = [stream for stream in candidates if stream.name in _USUAL_JOINTS]
    sources = [joint.source for joint in robot.joints.values()]
    sources = sources or [name for stream in usual or candidates for name in stream.joint_names]
    return Selection(cameras, _streams_with(sources, candidates, Robot()))


def select_for(
    cameras: Sequence[str],
    joints: Sequence[str],
    streams: Sequence[Stream],
    robot: Robot,
    trained_on: Robot,
) -> Selection:
    """For a student's inputs. The user's `robot` is binding, and `trained_on` only a hint."""
    found = {name: _camera(name, streams, robot, trained_on, len(cameras) == 1) for name in cameras}
    if not joints:
        return Selection(found)
    sources = [robot.over(trained_on).source_of(joint) for joint in joints]
    named = _named_joint_streams(streams, robot)
    chosen = named or _streams_with(sources, _joint_candidates(streams), trained_on)
    return Selection(found, chosen, frozenset(sources))


def _cameras(streams: Sequence[Stream]) -> list[str]:
    """One stream for each camera: its raw topic where it also has a compressed one."""
    names = [s.name for s in streams if s.content is Content.CAMERA and s.count]
    return [
        name
        for name in names
        if not _NOT_FOR_VIEWING.search(name)
        and not (name.endswith("/compressed") and name.removesuffix("/compressed") in names)
    ]


def _find(wanted: Sequence[str], streams: Sequence[Stream], content: Content) -> list[str]:
    names = {s.name.lstrip("/"): s.name for s in streams if s.content is content and s.count}
    return [names[name.lstrip("/")] for name in wanted if name.lstrip("/") in names]


def _sources(name: str, robot: Robot) -> list[str]:
    source = robot.cameras.get(name)
    return [each for each in (source.topic, source.column) if each] if source else []


def _camera(name: str, streams: Sequence[Stream], robot: Robot, hint: Robot, alone: bool) -> str:
    candidates = _cameras(streams)
    binding = [] if alone and is_lone_video(streams) else _sources(name, robot)
    found = _find(binding or _sources(name, hint), streams, Content.CAMERA)[:1]
    if not found and not binding:
        found = [stream for stream in candidates if camera_name(stream) == name]
        found = found or (candidates if alone else [])
    if len(found) != 1:
        problem = f"has no images on {listing(binding)}" if binding else "has no obvious source"
        raise StageGuardError(
            f"camera '{name}' {problem}; the candidates are {listing(candidates)}. "
            f"Give its topic or column under 'cameras: {name}:' in a robot file"
        )
    return found[0]


def _named_joint_streams(streams: Sequence[Stream], robot: Robot) -> tuple[str, ...]:
    wanted = robot.joint_topics if is_bag(streams) else robot.joint_columns
    found = _find(wanted, streams, Content.JOINTS)
    if len(found) < len(wanted):
        candidates = listing(s.name for s in streams if s.content is Content.JOINTS and s.count)
        raise StageGuardError(
            f"the robot file reads joints from {listing(wanted)}, but they are on {candidates}; "
            "correct it"
        )
    return tuple(found)


def _joint_candidates(streams: Sequence[Stream]) -> list[Stream]:
    return [s for s in streams if s.content is Content.JOINTS and not _COMMANDS.search(s.name)]


def _streams_with(
    sources: Sequence[str], candidates: Sequence[Stream], hint: Robot
) -> tuple[str, ...]:
    usual = (*hint.joint_topics, *hint.joint_columns, *_USUAL_JOINTS)
    preferred = _find(usual, candidates, Content.JOINTS)
    chosen = []
    for source in sources:
        holders = [stream.name for stream in candidates if source in stream.joint_names]
        holders = [name for name in preferred if name in holders][:1] or holders
        if not holders:
            present = listing(name for stream in candidates for name in stream.joint_names)
            raise StageGuardError(
                f"joint '{source}' is not recorded; the joints are {present}. "
                "Map the names under 'joints' in a robot file"
            )
        if len(holders) > 1:
            raise StageGuardError(
                f"joint '{source}' is on {listing(holders)}; "
                "choose with 'joint_topics' or 'joint_columns' in a robot file"
            )
        chosen += holders
    return tuple(dict.fromkeys(chosen))

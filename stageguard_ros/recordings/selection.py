"""Chooses a recording's streams for a student's cameras and joints."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.robot import CameraSource, Robot
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.sensors.intake import unnamed_positions

LONE_CAMERA = "camera"

# A policy's commands give away what is about to happen, and the node never hears them.
_COMMANDS = re.compile(r"action|command|cmd|target|desired|goal|leader", re.IGNORECASE)
# A depth camera's colour stream is for viewing, as in /depth_camera/rgb/image_raw.
_NOT_FOR_VIEWING = re.compile(
    r"(depth|disparity|confidence)(?!.*/(colou?r|rgb)/)|/zstd$", re.IGNORECASE
)
_INFRARED = re.compile(r"/(ir|infra\d|infrared_?\d?)/", re.IGNORECASE)
# What image_transport and video drivers add to a camera's topic, the cheapest to read first.
_TRANSPORTS = ("compressed", "ffmpeg", "foxglove", "h264", "h265", "hevc", "video")
_BOILERPLATE = re.compile(r"observation|obs|images?|image_\w+|compressed|camera")
_USUAL_JOINTS = (
    "observation.state",
    *("joint_states", "gripper_states"),  # LIBERO
    *(f"robot{n}_{part}" for n in (0, 1) for part in ("joint_pos", "gripper_qpos")),  # robomimic
    *("joint_pos", "gripper_pos"),  # Isaac Lab
    "qpos",  # ALOHA
)


def camera_name(stream: str) -> str:
    """A short name: `front` for `/camera/front/image_raw` and for `observation.images.front`."""
    parts = [
        part
        for part in re.split(r"[/.]", _transport(stream)[0])
        if not _BOILERPLATE.fullmatch(part)
    ]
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
    cameras = _find_cameras([*robot.cameras], streams, robot, Robot(), alone)
    cameras = cameras or {LONE_CAMERA if is_lone else camera_name(s): s for s in _cameras(streams)}
    if not cameras:
        raise StageGuardError(
            f"there is no colour or monochrome camera among {listing(s.name for s in streams)}; "
            "record one as raw images, JPEG, PNG or video"
        )
    if not use_joints:
        return Selection(cameras)
    if named := _named_joint_streams(streams, robot):
        return Selection(cameras, named)
    candidates = _joint_candidates(streams)
    usual = [stream for stream in candidates if stream.name in _USUAL_JOINTS]
    sources = [joint.source for joint in robot.joints.values()]
    sources = sources or [name for stream in usual or candidates for name in stream.joint_names]
    return Selection(cameras, _streams_with(sources, candidates, Robot(), cameras.values()))


def select_for(
    cameras: Sequence[str],
    joints: Sequence[str],
    streams: Sequence[Stream],
    robot: Robot,
    trained_on: Robot,
) -> Selection:
    """For a student's inputs. The user's `robot` is binding, and `trained_on` only a hint."""
    found = _find_cameras(cameras, streams, robot, trained_on, len(cameras) == 1)
    if not joints:
        return Selection(found)
    sources = [robot.over(trained_on).source_of(joint) for joint in joints]
    named = _named_joint_streams(streams, robot)
    chosen = named or _streams_with(sources, _joint_candidates(streams), trained_on, found.values())
    return Selection(found, chosen, frozenset(sources))


def find_topic(wanted: str, names: Iterable[str]) -> str | None:
    """As it is spelt there. A relative name also finds the one topic that has it in a namespace."""
    names = [*names]
    exact = [name for name in names if name.lstrip("/") == wanted.lstrip("/")]
    found = exact or [name for name in names if name.endswith(f"/{wanted}")]
    return found[0] if len({*found}) == 1 or exact else None


def _transport(stream: str) -> tuple[str, int]:
    """The camera's base topic, and the rank of this way of sending it."""
    base, _, last = stream.rpartition("/")
    return (base, 1 + _TRANSPORTS.index(last)) if base and last in _TRANSPORTS else (stream, 0)


def _names(streams: Sequence[Stream], content: Content) -> list[str]:
    return [stream.name for stream in streams if stream.content is content and stream.count]


def _cameras(streams: Sequence[Stream]) -> list[str]:
    """One stream for each camera, and infrared ones only where there is no other."""
    names = [name for name in _names(streams, Content.CAMERA) if not _NOT_FOR_VIEWING.search(name)]
    names = [name for name in names if not _INFRARED.search(name)] or names
    best = dict(sorted(map(_transport, names), reverse=True))
    return [name for name in names if _transport(name) in best.items()]


def _namespaces(topics: Iterable[str]) -> list[str]:
    """Every namespace that one of the topics lies in, from the root down."""
    return sorted({topic[: m.end()] for topic in topics for m in re.finditer("/", topic)} | {"/"})


def _shared_namespaces(topics: Collection[str]) -> list[str]:
    spaces = _namespaces(topics)
    return [each for each in spaces if each == "/" or all(t.startswith(each) for t in topics)]


def _find(wanted: Sequence[str], names: Sequence[str], namespace: str = "/") -> list[str]:
    spelt = {name.lstrip("/"): name for name in names}
    full = [(name if name.startswith("/") else namespace + name).lstrip("/") for name in wanted]
    return [spelt[name] for name in full if name in spelt]


def _sources(name: str, robot: Robot) -> list[str]:
    source = robot.cameras.get(name)
    return [each for each in (source.topic, source.column) if each] if source else []


def _find_cameras(
    names: Sequence[str], streams: Sequence[Stream], robot: Robot, hint: Robot, alone: bool
) -> dict[str, str]:
    """At the root, or else under the one namespace that has them all."""
    try:
        return {name: _camera(name, streams, robot, hint, alone) for name in names}
    except StageGuardError:
        readings, hint = set(), _without_namespace(hint)
        for namespace in _namespaces(_cameras(streams)):
            with suppress(StageGuardError):
                readings.add(
                    tuple(_camera(n, streams, robot, hint, False, namespace) for n in names)
                )
        if len(readings) != 1:
            raise
        return dict(zip(names, readings.pop(), strict=True))


def _without_namespace(hint: Robot) -> Robot:
    """The demonstrations may have had a namespace of their own."""
    topics = {name: "/" + source.topic.lstrip("/") for name, source in hint.cameras.items()}
    shared = len(_shared_namespaces(topics.values())[-1]) if len(topics) > 1 else 1
    return replace(hint, cameras={n: CameraSource(topic[shared:]) for n, topic in topics.items()})


def _camera(
    name: str,
    streams: Sequence[Stream],
    robot: Robot,
    hint: Robot,
    alone: bool,
    namespace: str = "/",
) -> str:
    candidates = _cameras(streams)
    binding = [] if alone and is_lone_video(streams) else _sources(name, robot)
    wanted = binding or _sources(name, hint)
    found = _find(wanted, _names(streams, Content.CAMERA), namespace)[:1]
    found = found or [stream.name for stream in streams if stream.file_stem in wanted]
    if not found and not binding:
        inside = [each for each in candidates if namespace == "/" or each.startswith(namespace)]
        found = [each for each in inside if camera_name(each.removeprefix(namespace)) == name]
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
    names = _names(streams, Content.JOINTS)
    found = [topic for name in wanted if (topic := find_topic(name, names))]
    if len(found) < len(wanted):
        candidates = listing(names)
        raise StageGuardError(
            f"the robot file reads joints from {listing(wanted)}, but they are on {candidates}; "
            "correct it"
        )
    return tuple(found)


def _joint_candidates(streams: Sequence[Stream]) -> list[Stream]:
    return [s for s in streams if s.content is Content.JOINTS and not _COMMANDS.search(s.name)]


def _streams_with(
    sources: Sequence[str], candidates: Sequence[Stream], hint: Robot, cameras: Collection[str]
) -> tuple[str, ...]:
    usual = (*hint.joint_topics, *hint.joint_columns, *_USUAL_JOINTS)
    names, around = _names(candidates, Content.JOINTS), _shared_namespaces(cameras)
    preferred = [name for namespace in around for name in _find(usual, names, namespace)]
    unnamed = [stream.name for stream in candidates if stream.count and not stream.joint_names]
    chosen = []
    for source in sources:
        holders = [stream.name for stream in candidates if source in stream.joint_names]
        holders = [name for name in preferred if name in holders][:1] or holders
        if not holders and unnamed:
            raise StageGuardError(f"joint '{source}' is not found: {unnamed_positions(unnamed[0])}")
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

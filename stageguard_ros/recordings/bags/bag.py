"""A bag as an episode. The files are the authority, and `metadata.yaml` is never needed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import yaml

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.samples import NS_PER_S, Sample
from stageguard_ros.recordings.bags.compression import unwrap_message, unwrapped_file
from stageguard_ros.recordings.bags.definitions import standard_types
from stageguard_ros.recordings.bags.messages import defined_message, ros1_as_cdr, standard_message
from stageguard_ros.recordings.bags.ros1_storage import Ros1Storage
from stageguard_ros.recordings.bags.sqlite_storage import SqliteStorage
from stageguard_ros.recordings.bags.storage import (
    ROS1,
    Contents,
    Record,
    Storage,
    Topic,
    Warn,
    parts_missing,
)
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.libraries import require
from stageguard_ros.sensors.intake import (
    CAMERA_TYPES,
    JOINT_STATE,
    Intake,
    unnamed_positions,
    video_packet,
)
from stageguard_ros.sensors.signal_intake import SignalIntake
from stageguard_ros.sensors.video_decoder import Picture, VideoDecoder

Opener = Callable[[Path, Warn], Storage]


def _mcap_storage(path: Path, warn: Warn) -> Storage:
    require("mcap.reader", "reading MCAP files")
    from stageguard_ros.recordings.bags.mcap_storage import McapStorage

    return McapStorage(path, warn)


_STORAGES: dict[str, Opener] = {".mcap": _mcap_storage, ".db3": SqliteStorage, ".bag": Ros1Storage}
_CONTENTS = {**dict.fromkeys(CAMERA_TYPES, Content.CAMERA), JOINT_STATE: Content.JOINTS}
_NAMES_WITHIN_MESSAGES = 1000


def bare_name(path: Path) -> str:
    """The file's name without the endings that a recorder adds."""
    return Path(path.name.removesuffix(".zstd").removesuffix(".active")).stem


def storage_of(path: Path) -> Opener | None:
    return _STORAGES.get(Path(path.name.removesuffix(".zstd").removesuffix(".active")).suffix)


def _content(topic: Topic) -> Content:
    readable = topic.encoding in ("cdr", ROS1)
    return _CONTENTS.get(topic.kind, Content.OTHER) if readable else Content.OTHER


def _hear_signals(intake: SignalIntake, record: Record) -> None:
    try:
        message = defined_message(record)
    except StageGuardError as error:
        intake.fail(record.topic.name, str(error))
    else:
        intake.hear(record.topic.name, message, record.received_ns)


def _absent_parts(files: Sequence[Path]) -> list[str]:
    """The one thing that only `metadata.yaml` can tell. Renamed files are counted, not missed."""
    folder = files[0].parent
    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        listed = [Path(each).name for each in paths]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
    present = {bare_name(path) for path in folder.iterdir() if storage_of(path)}
    absent = [name for name in listed if bare_name(Path(name)) not in present]
    return absent if len(present) < len(listed) else []


class Bag:
    def __init__(self, name: str, files: Sequence[Path]) -> None:
        self.id = name
        self.files = tuple(files)
        self.warnings: list[str] = []
        self._opened: dict[Path, Storage] = {}  # Each knows its file's layout, once it has looked.

    @property
    def start_ns(self) -> int:
        return self._contents.start_ns

    @property
    def end_ns(self) -> int:
        return self._contents.end_ns

    def streams(self) -> tuple[Stream, ...]:
        return self._streams

    def is_continuous(self) -> bool:
        """Whether each file takes up where the one before it ends, as a split bag's do."""
        try:
            parts = [storage.contents() for storage in self._storages()]
        except StageGuardError:
            return False
        parts = [part for part in parts if any(part.counts.values())]
        return all(abs(b.start_ns - a.end_ns) < NS_PER_S for a, b in pairwise(parts))

    def samples(self, selection: Selection) -> Iterator[Sample]:
        intake, origin_ns, dispute = Intake(selection.needed_joints), None, ""
        signals = SignalIntake(selection.signals)
        for topic, received_ns, heard in self._heard(selection, signals):
            samples = []
            if topic in selection.joints:
                samples = intake.joints(topic, heard, received_ns)
                if not dispute and (dispute := intake.disputes.problem(received_ns)):
                    self._warn(dispute)
            for camera in (name for name, its in selection.cameras.items() if its == topic):
                if not isinstance(heard, Picture):
                    samples += intake.image(camera, topic, heard, received_ns)
                    continue
                samples += intake.picture(camera, topic, heard)
                if heard.problem:
                    self._warn(f"{topic}: {heard.problem}")
            for sample in signals.before(samples, received_ns):
                if origin_ns is None:
                    origin_ns = self.start_ns + intake.clock.offset_ns
                yield replace(sample, stamp_ns=sample.stamp_ns - origin_ns)
        for note in (*intake.clock.notes.values(), *intake.unusable.values()):
            self._warn(note)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The camera and joint messages on `topics`, with their topics and times of arrival."""
        for record in self.records(topics):
            if message := self._sensed(record):
                yield record.topic.name, record.received_ns, message

    def parse(self, record: Record) -> Any:
        """A message of a standard or a video type, or None with a warning."""
        if (message := standard_message(record)) is None:
            self._warn_unparsed(record)
        return message

    def serialized(self, record: Record) -> bytes | None:
        """The bytes that ROS 2 publishes, or None with a warning."""
        if record.topic.encoding != ROS1:
            return unwrap_message(record.data)
        if record.topic.kind not in standard_types("cdr").types:
            self._warn(f"{record.topic.name} has a type of ROS 1 alone; it is skipped")
            return None
        if (data := ros1_as_cdr(record)) is None:
            self._warn_unparsed(record)
        return data

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for storage in self._storages():
            yield from storage.records(topics)

    def _heard(self, selection: Selection, signals: SignalIntake) -> Iterator[tuple[str, int, Any]]:
        """Like `messages`, with pictures for video packets. `signals` hears its own on the way."""
        topics = {*selection.cameras.values(), *selection.joints}
        videos: dict[str, VideoDecoder] = defaultdict(VideoDecoder)
        received_ns = 0
        for record in self.records(topics | signals.topics.keys()):
            topic, received_ns = record.topic.name, record.received_ns
            if topic in signals.topics:
                _hear_signals(signals, record)
            if topic not in topics or not (message := self._sensed(record)):
                continue
            packet = None if topic in selection.joints else video_packet(message, received_ns)
            for heard in videos[topic].feed(packet) if packet else [message]:
                yield topic, received_ns, heard
        rest = [
            (topic, received_ns, it) for topic, video in videos.items() for it in video.finish()
        ]
        yield from sorted(rest, key=lambda each: each[2].stamp_ns)

    def _sensed(self, record: Record) -> Any:
        return None if _content(record.topic) is Content.OTHER else self.parse(record)

    def _storages(self) -> Iterator[Storage]:
        for path in self.files:
            opener = storage_of(path)
            if opener is None or not path.stat().st_size:
                self._warn(f"{path.name} is empty")
                continue
            with unwrapped_file(path) as plain:
                storage = opener(plain, self._warn)
                # A compressed file is unpacked to a new place each time.
                yield self._opened.setdefault(path, storage) if plain == path else storage

    @cached_property
    def _contents(self) -> Contents:
        if absent := _absent_parts(self.files):
            self._warn(parts_missing(absent))
        if not any(path.stat().st_size for path in self.files):
            raise StageGuardError(f"{self.files[0]} is empty; the recorder wrote nothing")
        return Contents.of(storage.contents() for storage in self._storages())

    @cached_property
    def _streams(self) -> tuple[Stream, ...]:
        streams = []
        for topic, count in self._contents.counts.items():
            stream = Stream(topic.name, topic.type, count, _content(topic))
            has_joints = stream.content is Content.JOINTS and count
            streams.append(self._with_joint_names(stream) if has_joints else stream)
        return tuple(sorted(streams, key=lambda stream: stream.name))

    def _with_joint_names(self, stream: Stream) -> Stream:
        messages = [
            each[2] for each in islice(self.messages([stream.name]), _NAMES_WITHIN_MESSAGES)
        ]
        names, efforts = (
            tuple(dict.fromkeys(name for message in some for name in message.name))
            for some in (messages, [m for m in messages if len(m.effort) == len(m.name)])
        )
        if any(len(message.position) and not message.name for message in messages):
            self._warn(unnamed_positions(stream.name))
        return replace(stream, joint_names=names, effort_names=efforts)

    def _warn_unparsed(self, record: Record) -> None:
        self._warn(f"{record.topic.name} has messages that do not parse; they are skipped")

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

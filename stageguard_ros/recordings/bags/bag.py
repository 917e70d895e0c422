"""A bag as an episode. The files are the authority, and `metadata.yaml` is never needed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import yaml
from rosbags.typesys.store import Typestore

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.samples import NS_PER_S, Sample
from stageguard_ros.recordings.bags import ros1_storage
from stageguard_ros.recordings.bags.compression import unwrap_message, unwrapped_file
from stageguard_ros.recordings.bags.definitions import defined_types, standard_types
from stageguard_ros.recordings.bags.mcap_storage import McapStorage
from stageguard_ros.recordings.bags.sqlite_storage import SqliteStorage
from stageguard_ros.recordings.bags.storage import Contents, Record, Storage, Topic
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.sensors.intake import COMPRESSED_IMAGE, IMAGE, JOINT_STATE, Intake
from stageguard_ros.sensors.signal_intake import SignalIntake

_STORAGES: dict[str, type[Storage]] = {
    ".mcap": McapStorage,
    ".db3": SqliteStorage,
    ".bag": ros1_storage.Ros1Storage,
}
_CONTENTS = {IMAGE: Content.CAMERA, COMPRESSED_IMAGE: Content.CAMERA, JOINT_STATE: Content.JOINTS}
_NAMES_WITHIN_MESSAGES = 1000


def bare_name(path: Path) -> str:
    """The file's name without the endings that a recorder adds."""
    return Path(path.name.removesuffix(".zstd").removesuffix(".active")).stem


def storage_of(path: Path) -> type[Storage] | None:
    return _STORAGES.get(Path(path.name.removesuffix(".zstd").removesuffix(".active")).suffix)


def _kind(topic: Topic) -> str:
    return topic.type if "/msg/" in topic.type else topic.type.replace("/", "/msg/", 1)


def _content(topic: Topic) -> Content:
    readable = topic.encoding in ("cdr", ros1_storage.ENCODING)
    return _CONTENTS.get(_kind(topic), Content.OTHER) if readable else Content.OTHER


def _deserialize(record: Record, types: Typestore) -> Any:
    """None if it does not parse."""
    is_ros1 = record.topic.encoding == ros1_storage.ENCODING
    read = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
    try:
        return read(unwrap_message(record.data), _kind(record.topic))
    except Exception:  # The library reports bad bytes with whichever error they cause.
        return None


def _hear_signals(intake: SignalIntake, record: Record) -> None:
    topic = record.topic
    try:
        types = defined_types(_kind(topic), topic.encoding, topic.definition)
        if (message := _deserialize(record, types)) is None:
            raise StageGuardError(f"a message on {topic.name} does not parse; check its publisher")
    except StageGuardError as error:
        intake.fail(topic.name, str(error))
    else:
        intake.hear(topic.name, message, record.received_ns)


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
        intake, origin_ns = Intake(selection.needed_joints), None
        topics = {*selection.cameras.values(), *selection.joints}
        signals = SignalIntake(selection.signals)
        for record in self.records(topics | signals.topics.keys()):
            topic, received_ns = record.topic.name, record.received_ns
            if topic in signals.topics:
                _hear_signals(signals, record)
            if topic not in topics or not (message := self._sensed(record)):
                continue
            has_joints = topic in selection.joints
            samples = intake.joints(topic, message, received_ns) if has_joints else []
            for camera in (name for name, its in selection.cameras.items() if its == topic):
                samples += intake.image(camera, topic, message, received_ns)
            for sample in signals.before(samples, received_ns):
                if origin_ns is None:
                    origin_ns = self.start_ns + intake.clock.offset_ns
                yield replace(sample, stamp_ns=sample.stamp_ns - origin_ns)
        for note in intake.clock.notes.values():
            self._warn(note)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The camera and joint messages on `topics`, with their topics and times of arrival."""
        for record in self.records(topics):
            if message := self._sensed(record):
                yield record.topic.name, record.received_ns, message

    def parse(self, record: Record) -> Any:
        """A message of a standard type, or None with a warning."""
        if (message := _deserialize(record, standard_types(record.topic.encoding))) is None:
            self._warn(f"{record.topic.name} has messages that do not parse; they are skipped")
        return message

    def serialized(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Like `messages`, but as the bytes that ROS 2 publishes."""
        for record in self.records(topics):
            data = unwrap_message(record.data)
            if record.topic.encoding == ros1_storage.ENCODING:
                if (kind := _kind(record.topic)) not in (types := standard_types("cdr")).types:
                    self._warn(f"{record.topic.name} has a type of ROS 1 alone; it is skipped")
                    continue
                data = bytes(types.ros1_to_cdr(data, kind))
            yield record.topic.name, record.received_ns, data

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for storage in self._storages():
            yield from storage.records(topics)

    def _sensed(self, record: Record) -> Any:
        return None if _content(record.topic) is Content.OTHER else self.parse(record)

    def _storages(self) -> Iterator[Storage]:
        for path in self.files:
            storage = storage_of(path)
            if storage is None or not path.stat().st_size:
                self._warn(f"{path.name} is empty")
                continue
            with unwrapped_file(path) as plain:
                yield storage(plain, self._warn)

    @cached_property
    def _contents(self) -> Contents:
        if absent := _absent_parts(self.files):
            self._warn(f"metadata.yaml lists parts that are missing: {listing(absent)}")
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
        return replace(stream, joint_names=names, effort_names=efforts)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
